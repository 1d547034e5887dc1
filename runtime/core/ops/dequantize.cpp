// Gives the real numbers that uint8 values stand for.
#include "kernels/drivers/quantize.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  RT_TRY(check_dtype(x.dtype, DType::UInt8));
  RT_TRY(check_quantization(node.attributes(), 1));
  node.give(DType::Float32, x.shape);
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  kernels::dequantize(call.context(), x.as<uint8_t>(), call.output(0).as<float>(), x.elements(),
                      byte_scale_of(call.attributes(), 0));
  return {};
}

}  // namespace

extern const Operator kDequantize = {.shape = shape, .run = run};

}  // namespace rt::ops
