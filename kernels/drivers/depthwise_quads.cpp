// Integer depthwise convolution by a kernel that needs no scratch. A task is a band of lines of one
// image, which stays in the cache while the kernel goes through it for each group of channels.
#include <algorithm>

#include "kernels/depthwise_kernels.h"
#include "kernels/drivers/routes.h"
#include "kernels/drivers/tiling.h"
#include "kernels/float_kernels.h"
#include "kernels/integer_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"

namespace rt::kernels {
namespace {

using namespace tiling;

void convolve_quad_lines(const Context& context, const Product& product) {
  if (!can_requantize(*context.kernels->floating, product)) {
    // Scales this large could overflow the kernel's epilogue.
    paired_lines_route(*context.kernels, product).run(context, product);
    return;
  }
  // This many pixels repay the kernel for laying out its weights.
  constexpr size_t kBandPixels = 400;
  const Window& window = product.window;
  const size_t height = window.y.output;
  Context team = context;
  team.threads =
      threads_for(uint64_t{product.rows()} * window.channels * product.taps(), context.threads);
  const size_t parts = round_up(divide_up(product.image_pixels(), kBandPixels),
                                divide_up(team.threads, window.batch));
  const size_t band = part_length(height, parts, QuadLines::kLineStep);
  const size_t bands = divide_up(height, band);
  if (team.threads > 1) team.threads = context.threads;

  const QuadLines::Multiply multiply = context.kernels->integer->pairs->find_quads(window.x);
  team.parallel_for(window.batch * bands, [&](size_t index, std::byte* /*scratch*/) {
    const size_t image = index / bands;
    const size_t line = index % bands * band;
    multiply({.window = &window,
              .image = static_cast<const uint8_t*>(product.input) +
                       image * window.y.input * window.x.input * window.channels,
              .padding = product.padding,
              .weights = static_cast<const int8_t*>(product.weights),
              .first_line = line,
              .end_line = std::min(line + band, height),
              .stage = &product.output,
              .result = static_cast<uint8_t*>(product.output.result) +
                        image * product.image_pixels() * window.channels});
  });
}

}  // namespace

Route quad_lines_route(const KernelSet& kernels, const Product& product) {
  if (!kHasPairKernels) return {};
  const PairKernels* pairs = kernels.integer->pairs;
  const Window& window = product.window;
  const OutputStage& stage = product.output;
  const bool suits = paired_lines_route(kernels, product).run != nullptr &&
                     pairs->find_quads != nullptr && pairs->find_quads(window.x) != nullptr &&
                     window.y.taps == window.x.taps && window.channels % kPanel == 0 &&
                     stage.is_static() && stage.only_clamps() && stage.scales != nullptr &&
                     stage.weight_zeros == nullptr && stage.residual == nullptr;
  return {"direct-int8", 0, suits ? convolve_quad_lines : nullptr};
}

}  // namespace rt::kernels
