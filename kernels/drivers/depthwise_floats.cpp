// Float depthwise convolution. A task is a range of lines of the result, for one range of channels
// after another. The kernel reads the input in place, and applies a simple output stage itself.
#include <algorithm>
#include <cstring>

#include "kernels/depthwise_kernels.h"
#include "kernels/drivers/routes.h"
#include "kernels/drivers/tiling.h"
#include "kernels/float_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"

namespace rt::kernels {
namespace {

using namespace tiling;

constexpr size_t kChannels = 128;
constexpr size_t kTilePixels = 32;
constexpr size_t kMaxTaps = 128;

class FloatLines {
 public:
  FloatLines(const KernelSet& kernels, const Product& product)
      : product_(product), floating_(*kernels.floating) {
    const size_t stride = std::min(kChannels + kPanel, round_up(product.window.channels, kPanel));
    weights_ = plan_.add(product.taps() * stride * sizeof(float));
    no_bias_ = plan_.add(stride * sizeof(float));
    sums_ = plan_.add(kTilePixels * stride * sizeof(float));
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  void run(const Context& context) const {
    const size_t channels = product_.window.channels;
    const size_t lines = product_.window.batch * product_.window.y.output;
    // Each task copies the weights anew, so a thread gets few.
    const size_t threads =
        threads_for(uint64_t{product_.rows()} * channels * product_.taps(), context.threads);
    context.parallel_ranges(
        lines, divide_up(lines, threads), [&](size_t begin, size_t end, std::byte* scratch) {
          for (size_t first = 0, count = 0; first < channels; first += count) {
            // The last pass takes a few more channels, so that it never has less than a panel.
            count = channels - first < kChannels + kPanel ? channels - first : kChannels;
            run_lines(first, count, begin, end, scratch);
          }
        });
  }

 private:
  /// Gives a line that writes plain sums, with the weights of some channels side by side.
  FloatLine prepare(size_t first, size_t count, std::byte* scratch) const {
    const size_t stride = round_up(count, kPanel);
    auto* weights = array_at<float>(scratch, weights_);
    const float* from = static_cast<const float*>(product_.weights) + first * product_.taps();
    for (size_t channel = 0; channel < count; channel += kPanel) {
      for (size_t tap = 0; tap < product_.taps(); ++tap, from += kPanel) {
        std::memcpy(weights + tap * stride + channel, from, kPanel * sizeof(float));
      }
    }
    auto* no_bias = array_at<float>(scratch, no_bias_);
    std::fill_n(no_bias, count, -0.0F);
    return {.window = &product_.window,
            .weights = weights,
            .channels = count,
            .stride = stride,
            .bias = no_bias,
            .min = OutputStage().min,
            .max = OutputStage().max,
            .results = array_at<float>(scratch, sums_),
            .result_stride = stride};
  }

  void run_lines(size_t first, size_t count, size_t begin, size_t end, std::byte* scratch) const {
    const Window& window = product_.window;
    const OutputStage& stage = product_.output;
    const LineKernels::Multiply multiply =
        widest_for(floating_.lines, window.channels)->find(window.x);
    const size_t width = window.x.output;
    FloatLine run = prepare(first, count, scratch);
    const bool finishes = stage.residual == nullptr && stage.gains == nullptr &&
                          stage.result_type == Element::Float32 &&
                          (stage.unary == Unary::Identity || stage.unary == Unary::HardSwish);
    if (finishes) {
      if (stage.bias != nullptr) run.bias = stage.bias + first;
      run.hard_swish = stage.unary == Unary::HardSwish;
      run.min = stage.min;
      run.max = stage.max;
      run.result_stride = window.channels;
      run.pixels = width;
    }
    for (size_t line = begin; line < end; ++line) {
      run.image = static_cast<const float*>(product_.input) + first +
                  line / window.y.output * window.y.input * window.x.input * window.channels;
      run.line = line % window.y.output;
      if (finishes) {
        run.results = static_cast<float*>(stage.result) + line * width * window.channels + first;
        multiply(run);
        continue;
      }
      for (run.first_pixel = 0; run.first_pixel < width; run.first_pixel += run.pixels) {
        run.pixels = std::min(kTilePixels, width - run.first_pixel);
        multiply(run);
        floating_.finish(stage, {.sums = run.results,
                                 .stride = run.stride,
                                 .first_row = line * width + run.first_pixel,
                                 .rows = run.pixels,
                                 .first_column = first,
                                 .columns = count});
      }
    }
  }

  const Product& product_;
  const FloatKernels& floating_;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t weights_, no_bias_, sums_;
};

}  // namespace

Route float_lines_route(const KernelSet& kernels, const Product& product) {
  const LineKernels* lines = widest_for(kernels.floating->lines, product.window.channels);
  const bool has_kernel = lines != nullptr && product.taps() <= kMaxTaps &&
                          product.window.x.input > 0 && lines->find(product.window.x) != nullptr;
  return has_kernel ? route_of("direct", FloatLines(kernels, product)) : Route{};
}

}  // namespace rt::kernels
