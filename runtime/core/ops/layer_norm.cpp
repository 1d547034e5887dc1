// Layer norm or RMS norm along the last axis. The gain and the bias are vectors of its size.
#include "kernels/drivers/normalize.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  RT_TRY(check_dtype(x.dtype, DType::Float32));
  RT_REQUIRE(x.rank() > 0, "needs an axis, which a scalar does not have");
  const Type row{DType::Float32, {x.shape.back()}};
  RT_TRY(check_optional(node, 1, "the gain", row));
  RT_TRY(check_optional(node, 2, "the bias", row));
  node.give(x);
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  const size_t last = x.rank() - 1;
  kernels::layer_norm(call.context(), {.x = x.as<float>(),
                                       .y = call.output(0).as<float>(),
                                       .rows = x.elements(0, last),
                                       .count = x.size(last),
                                       .gain = call.has(1) ? call.input(1).as<float>() : nullptr,
                                       .bias = call.has(2) ? call.input(2).as<float>() : nullptr,
                                       .epsilon = call.attributes().epsilon(),
                                       .centered = call.attributes().centered()});
  return {};
}

}  // namespace

extern const Operator kLayerNorm = {.in_place = 0b1, .shape = shape, .run = run};

}  // namespace rt::ops
