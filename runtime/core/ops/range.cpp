#include <numeric>

#include "runtime/core/ops/operator.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  RT_REQUIRE(node.size_count() == 1, "needs one size");
  node.give(DType::Int64, {node.size(0)});
  return {};
}

Status run(const Call& call) {
  const Operand y = call.output(0);
  std::iota(y.as<int64_t>(), y.as<int64_t>() + y.size(0), int64_t{0});
  return {};
}

}  // namespace

extern const Operator kRange = {.required_inputs = 0, .shape = shape, .run = run};

}  // namespace rt::ops
