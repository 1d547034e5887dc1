// Float to uint8 with a fixed scale. It saturates, and NaN gives the zero point. A NaN or an
// infinity also raises Context::non_finite.
#include "kernels/drivers/quantize.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  RT_TRY(check_dtype(x.dtype, DType::Float32));
  RT_TRY(check_quantization(node.attributes(), 1));
  node.give(DType::UInt8, x.shape);
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  kernels::quantize(call.context(), x.as<float>(), call.output(0).as<uint8_t>(), x.elements(),
                    byte_scale_of(call.attributes(), 0), call.attributes().divide());
  return {};
}

}  // namespace

extern const Operator kQuantize = {.shape = shape, .run = run};

}  // namespace rt::ops
