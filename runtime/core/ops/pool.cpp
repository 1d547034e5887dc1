// The greatest element, or the mean, of each window of an image. Padding takes no part, though a
// mean's divisor may count it. A mean of uint8 needs `quantization`.
#include "kernels/drivers/reduce.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const schema::Attributes& attributes = node.attributes();
  const DType dtype = node.input(0).dtype;
  const bool mean = attributes.reduction() == schema::Reduction::Mean;
  RT_REQUIRE(dtype == DType::Float32 || dtype == DType::UInt8, "takes float32 or uint8, not {}",
             dtype);
  RT_REQUIRE(mean || attributes.reduction() == schema::Reduction::Max, "gives only Max or Mean");
  Sizes result;
  RT_TRY(slide_window(node, result));
  const bool quantized = mean && dtype == DType::UInt8;
  RT_TRY(check_quantization(attributes, quantized ? 2 : 0));
  const auto window = elements_of(attributes.window());
  const size_t taps = static_cast<size_t>(window[0]) * static_cast<size_t>(window[1]);
  RT_REQUIRE(!quantized || taps <= kernels::kMaxByteSum,
             "a quantized mean of {} elements is too long; keep it in float", taps);
  node.give(dtype, result);
  return {};
}

/// Only the taps that fall inside the image take time.
Size steps(const Call& call) {
  const kernels::Window window = window_of(call);
  return Size(call.output(0).shape.elements()) * std::min(window.y.taps, window.y.input) *
         std::min(window.x.taps, window.x.input);
}

Status run(const Call& call) {
  kernels::pool(call.context(), reducer_of(call), window_of(call),
                call.attributes().count_padding());
  return {};
}

}  // namespace

extern const Operator kPool = {.shape = shape, .steps = steps, .run = run};

}  // namespace rt::ops
