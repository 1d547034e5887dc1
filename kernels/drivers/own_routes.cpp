// Hands a product to a set that brings its own route for it.
#include "kernels/drivers/product.h"
#include "kernels/integer_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/own_route.h"

namespace rt::kernels {
namespace {

QuantizedProduct quantized(const Product& product) {
  return {.window = product.window,
          .input = static_cast<const uint8_t*>(product.input),
          .padding = product.padding,
          .weights = static_cast<const int8_t*>(product.weights),
          .groups = product.groups,
          .stage = product.output};
}

Route offer(const OwnRoute* own, const Product& product, decltype(Route::run) run) {
  const OutputStage& stage = product.output;
  const bool activation = stage.unary == Unary::Identity || stage.unary == Unary::HardSwish;
  if (own == nullptr || !product.integer || !stage.is_static() || !activation) return {};
  const size_t bytes = own->scratch_bytes(quantized(product));
  return {own->name, round_up(bytes, kScratchAlignment), bytes != 0 ? run : nullptr};
}

template <const OwnRoute* IntegerKernels::*kRoute>
void run(const Context& context, const Product& product) {
  (context.kernels->integer->*kRoute)->run(quantized(product), context.scratch);
}

}  // namespace

Route own_convolution_route(const KernelSet& kernels, const Product& product) {
  return offer(kernels.integer->own_convolution, product, run<&IntegerKernels::own_convolution>);
}

Route own_depthwise_route(const KernelSet& kernels, const Product& product) {
  return offer(kernels.integer->own_depthwise, product, run<&IntegerKernels::own_depthwise>);
}

}  // namespace rt::kernels
