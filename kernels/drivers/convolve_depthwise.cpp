// Each input of a depthwise convolution meets only a few weights, so copying it would cost as much
// as the arithmetic. The microkernel gets a pointer for each tap of each pixel instead. That
// serves any window; the common ones go faster by the routes of routes.h.
#include <algorithm>
#include <cstring>

#include "kernels/drivers/product.h"
#include "kernels/drivers/routes.h"
#include "kernels/drivers/tiling.h"
#include "kernels/float_kernels.h"
#include "kernels/integer_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"

namespace rt::kernels {
namespace {

using namespace tiling;

/// For fewer multiply-adds than this, waking another thread costs more than it saves.
constexpr size_t kWorkPerThread = 1 << 14;

class DepthwiseConvolution {
 public:
  DepthwiseConvolution(const KernelSet& kernels, const Product& product)
      : product_(product),
        floating_(*kernels.floating),
        multiply_(product.integer ? kernels.integer->depthwise : floating_.depthwise),
        tile_(product.integer ? kernels.integer->depthwise_tile : floating_.depthwise_tile) {
    const size_t pixels = std::min(tile_.pixels, round_up(product.image_pixels(), kPixelStep));
    const size_t width = std::min(tile_.channels, round_up(product.window.channels, kPanel));
    sums_ = plan_.add(pixels * width * sizeof(float));
    weight_zeros_ = plan_.add(width * sizeof(int16_t));
    padding_ = plan_.add(width * product.element_size());
    tail_ = plan_.add(2 * width * product.element_size());
    pointers_ = plan_.add(uint64_t{product.taps()} * pixels * sizeof(void*));
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  void run(const Context& context) {
    requantize_ = can_requantize(floating_, product_);
    const size_t channels = product_.window.channels;
    const size_t width = part_length(channels, divide_up(channels, tile_.channels), kPanel);
    const size_t image_pixels = product_.image_pixels();
    const size_t pixels =
        part_length(image_pixels, divide_up(image_pixels, tile_.pixels), kPixelStep);
    const size_t tiles = divide_up(image_pixels, pixels);
    const size_t grain = kWorkPerThread / pixels / channels / product_.taps();

    context.parallel_ranges(product_.window.batch * tiles, grain,
                            [&](size_t begin, size_t end, std::byte* scratch) {
                              for (size_t index = begin; index < end; ++index) {
                                const size_t image = index / tiles;
                                const size_t pixel = index % tiles * pixels;
                                SumTile tile{.sums = scratch + sums_,
                                             .integer = product_.integer,
                                             .requantize = requantize_,
                                             .first_row = image * image_pixels + pixel,
                                             .rows = std::min(pixels, image_pixels - pixel)};
                                std::memset(scratch + padding_, product_.padding_of(image),
                                            width * product_.element_size());
                                for (; tile.first_column < channels; tile.first_column += width) {
                                  tile.columns = std::min(width, channels - tile.first_column);
                                  tile.stride = round_up(tile.columns, kPanel);
                                  run_tile(tile, scratch);
                                }
                              }
                            });
  }

 private:
  void run_tile(const SumTile& tile, std::byte* scratch) const {
    auto* zeros = array_at<int16_t>(scratch, weight_zeros_);
    std::fill_n(zeros, tile.stride, 0);
    if (const int32_t* from = product_.output.weight_zeros; from != nullptr) {
      for (size_t i = 0; i < tile.columns; ++i) {
        zeros[i] = static_cast<int16_t>(from[tile.first_column + i]);
      }
    }
    const size_t first_weight = tile.first_column * product_.taps() * product_.element_size();
    multiply_({.inputs = point_at_inputs(tile, scratch),
               .weights = static_cast<const std::byte*>(product_.weights) + first_weight,
               .weight_zeros = zeros,
               .sums = tile.sums,
               .pixels = round_up(tile.rows, kPixelStep),
               .panels = tile.stride / kPanel,
               .taps = product_.taps()});
    floating_.finish(product_.output, tile);
  }

  const void* const* point_at_inputs(const SumTile& tile, std::byte* scratch) const {
    const WindowAxis& y = product_.window.y;
    const WindowAxis& x = product_.window.x;
    const size_t element = product_.element_size();
    const auto* input = static_cast<const std::byte*>(product_.input);
    const std::byte* padding = scratch + padding_;
    const auto pixel_bytes = static_cast<int64_t>(product_.window.channels * element);
    const int64_t line_bytes = x.input * pixel_bytes;
    const int64_t step = x.stride * pixel_bytes;

    // Whole panels would reach past the input from any offset after `last`. Those read a copy.
    const auto input_bytes = static_cast<int64_t>(product_.input_elements() * element);
    const int64_t last = input_bytes - static_cast<int64_t>(tile.stride * element);
    const int64_t tail_start = std::max<int64_t>(last, 0);
    if (tile.columns != tile.stride) {
      std::memset(scratch + tail_, 0, 2 * tile.stride * element);
      std::copy(input + tail_start, input + input_bytes, scratch + tail_);
    }

    const size_t pixels = round_up(tile.rows, kPixelStep);
    auto* pointers = array_at<const void*>(scratch, pointers_);
    const auto image = static_cast<int64_t>(tile.first_row / product_.image_pixels());
    const size_t first_pixel = tile.first_row % product_.image_pixels();
    for (size_t done = 0; done < tile.rows;) {
      const size_t pixel = first_pixel + done;
      const size_t count = std::min(tile.rows - done, x.output - pixel % x.output);
      const int64_t top = static_cast<int64_t>(pixel / x.output) * y.stride - y.pad_before;
      const int64_t left = static_cast<int64_t>(pixel % x.output) * x.stride - x.pad_before;
      const void** to = pointers + done;
      for (int64_t ky = 0; ky < y.taps; ++ky) {
        const int64_t line = top + ky * y.dilation;
        const bool inside = line >= 0 && line < y.input;
        const int64_t line_start = inside ? (image * y.input + line) * line_bytes : 0;
        const int64_t line_end = inside ? line_start + line_bytes : 0;
        for (int64_t kx = 0; kx < x.taps; ++kx, to += pixels) {
          const int64_t start = line_start + (left + kx * x.dilation) * pixel_bytes +
                                static_cast<int64_t>(tile.first_column * element);
          const auto offset = [&](size_t i) { return start + static_cast<int64_t>(i) * step; };
          size_t begin = 0;
          size_t end = count;
          while (begin < end && offset(begin) < line_start) to[begin++] = padding;
          while (begin < end && offset(end - 1) >= line_end) to[--end] = padding;
          for (; begin < end && offset(end - 1) > last; --end) {
            to[end - 1] = scratch + tail_ + (offset(end - 1) - tail_start);
          }
          int64_t at = offset(begin);
#pragma GCC unroll 4
          for (size_t i = begin; i < end; ++i, at += step) to[i] = input + at;
        }
      }
      done += count;
    }
    for (size_t pixel = tile.rows; pixel < pixels; ++pixel) {
      for (size_t tap = 0; tap < product_.taps(); ++tap) pointers[tap * pixels + pixel] = padding;
    }
    return pointers;
  }

  const Product& product_;
  const FloatKernels& floating_;
  void (*multiply_)(const Depthwise&);
  const DepthwiseTile& tile_;
  bool requantize_ = false;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t sums_, weight_zeros_, padding_, tail_, pointers_;
};

}  // namespace

Route choose_depthwise(const KernelSet& kernels, const Product& product) {
  Route route = route_of("indirect", DepthwiseConvolution(kernels, product));
  route = prefer(own_depthwise_route(kernels, product), route);
  if (!kHasFastPaths) return route;
  if (!product.integer) return prefer(float_lines_route(kernels, product), route);
  route = prefer(packed_tiles_route(kernels, product), route);
  route = prefer(paired_lines_route(kernels, product), route);
  return prefer(quad_lines_route(kernels, product), route);
}

}  // namespace rt::kernels
