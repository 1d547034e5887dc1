#include <algorithm>

#include "runtime/core/ops/operator.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  RT_REQUIRE(x.dtype == DType::Bool && x.rank() == 1, "takes a bool vector, not {}{}", x.dtype,
             x.shape);
  node.give(DType::Int64, x.shape);
  node.give(DType::Int64, {});
  return {};
}

Status run(const Call& call) {
  const auto* const x = call.input(0).as<uint8_t>();
  const size_t length = call.input(0).size(0);
  auto* const positions = call.output(0).as<int64_t>();
  size_t count = 0;
  // Writing every position spares a branch that no CPU could predict.
  for (size_t i = 0; i < length; ++i) {
    positions[count] = static_cast<int64_t>(i);
    count += x[i] != 0 ? 1 : 0;
  }
  std::fill(positions + count, positions + length, 0);
  *call.output(1).as<int64_t>() = static_cast<int64_t>(count);
  return {};
}

}  // namespace

extern const Operator kNonZero = {.shape = shape, .run = run};

}  // namespace rt::ops
