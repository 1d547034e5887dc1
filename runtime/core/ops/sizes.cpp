#include "runtime/core/ops/operator.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  node.give(DType::Int64, {static_cast<int64_t>(node.size_count())});
  return {};
}

Status run(const Call& call) {
  const Operand y = call.output(0);
  for (size_t i = 0; i < y.size(0); ++i) y.as<int64_t>()[i] = call.size(i);
  return {};
}

}  // namespace

extern const Operator kSizes = {.required_inputs = 0, .shape = shape, .run = run};

}  // namespace rt::ops
