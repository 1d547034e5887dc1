// Integer convolutions of images so small that many taps fall on the padding: for a 3×3 window over
// 7×7 pixels, 18% do. Where the padding is zero, this driver leaves those taps out.
//
// Each tap is a matrix product of its own, over the rectangle of output pixels for which it falls
// inside the image. The taps of one column of the window have rectangles of one width, so they add
// up in one dense tile of sums, and the tiles of the columns are added at the end.
//
// A task is one tile of columns of one image.
#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "kernels/drivers/routes.h"
#include "kernels/drivers/tiling.h"
#include "kernels/float_kernels.h"
#include "kernels/integer_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"

namespace rt::kernels {
namespace {

using namespace tiling;

/// With fewer, a tap's product is too shallow to repay loading and storing its sums.
constexpr size_t kLeastChannels = 128;
/// A set with shallower tiles means to keep its scratch small, and this driver keeps the inputs of
/// all taps.
constexpr size_t kMaxChannels = 1024;
constexpr size_t kMaxDepth = 4608;

const IntegerGemmKernel& gemm_of(const KernelSet& kernels, const Product& product) {
  return kernels.integer->gemm[headroom_index(product.headroom)];
}

bool has_form(const KernelSet& kernels, const Product& product) {
  const IntegerGemmKernel& gemm = gemm_of(kernels, product);
  const size_t channels = product.window.channels;
  return product.integer && product.taps() > 1 && product.groups == 1 && gemm.packed_size <= 1 &&
         gemm.tile.depth >= kMaxChannels && channels >= kLeastChannels &&
         channels <= kMaxChannels && channels % kDepthStep == 0 &&
         product.taps() * channels <= kMaxDepth;
}

/// The outputs along an axis for which a tap falls inside the input, and the input of the first.
struct Reach {
  size_t first, count, source;
};

Reach reach_of(const WindowAxis& axis, int tap) {
  const int64_t offset = int64_t{tap} * axis.dilation - axis.pad_before;
  const auto outputs_before = [&](int64_t input) {
    return std::clamp<int64_t>((input - offset + axis.stride - 1) / axis.stride, 0, axis.output);
  };
  const int64_t first = outputs_before(0);
  return {static_cast<size_t>(first), static_cast<size_t>(outputs_before(axis.input) - first),
          static_cast<size_t>(first * axis.stride + offset)};
}

size_t count_inner_taps(const WindowAxis& axis) {
  size_t count = 0;
  for (int tap = 0; tap < axis.taps; ++tap) count += reach_of(axis, tap).count;
  return count;
}

class SmallImages {
 public:
  SmallImages(const KernelSet& kernels, const Product& product)
      : product_(product),
        y_(product.window.y),
        x_(product.window.x),
        floating_(*kernels.floating),
        gemm_(gemm_of(kernels, product)) {
    const size_t rows = std::min(gemm_.tile.rows, product.image_pixels());
    held_ = plan_.add(sizeof(size_t));
    gathered_ = plan_.add(rows * product.taps() * product.window.channels);
    unpacked_ = plan_.add(gemm_.pack != nullptr ? rows * product.window.channels : 0);
    sums_ = plan_.add(rows * gemm_.tile.columns * sizeof(int32_t));
    narrow_sums_ = plan_.add(rows * gemm_.tile.columns * sizeof(int32_t));
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  /// A thread keeps an image's gathered inputs for as long as it stays with it.
  void run(const Context& context) {
    requantize_ = can_requantize(floating_, product_);
    const size_t columns = product_.output.channels;
    const size_t width =
        std::min(gemm_.tile.columns, part_length(columns, context.threads, kPanel));
    const size_t steps = divide_up(columns, width);
    for (size_t thread = 0; thread < context.threads; ++thread) {
      *array_at<size_t>(context.scratch + thread * context.scratch_stride, held_) = SIZE_MAX;
    }
    context.parallel_for(product_.window.batch * steps, [&](size_t index, std::byte* scratch) {
      const size_t image = index / steps;
      if (std::exchange(*array_at<size_t>(scratch, held_), image) != image) gather(image, scratch);
      SumTile tile{.sums = scratch + sums_,
                   .integer = true,
                   .requantize = requantize_,
                   .first_row = image * product_.image_pixels(),
                   .rows = product_.image_pixels(),
                   .first_column = index % steps * width};
      tile.columns = std::min(width, columns - tile.first_column);
      tile.stride = round_up(tile.columns, kPanel);
      multiply(tile, scratch);
      floating_.finish(product_.output, tile);
    });
  }

 private:
  /// Copies the inputs of each tap, in the order in which multiply() takes them.
  void gather(size_t image, std::byte* scratch) const {
    const size_t channels = product_.window.channels;
    const auto* input = static_cast<const uint8_t*>(product_.input);
    auto* gathered = array_at<uint8_t>(scratch, gathered_);
    auto* unpacked = array_at<uint8_t>(scratch, unpacked_);
    for (int kx = 0; kx < x_.taps; ++kx) {
      const Reach across = reach_of(x_, kx);
      for (int ky = 0; ky < y_.taps; ++ky) {
        const Reach down = reach_of(y_, ky);
        uint8_t* to = gemm_.pack != nullptr ? unpacked : gathered;
        for (size_t line = 0; line < down.count; ++line) {
          const size_t first =
              (image * y_.input + down.source + line * y_.stride) * x_.input + across.source;
          for (size_t i = 0; i < across.count; ++i, to += channels) {
            std::memcpy(to, input + (first + i * x_.stride) * channels, channels);
          }
        }
        const size_t rows = down.count * across.count;
        if (gemm_.pack != nullptr) gemm_.pack(unpacked, channels, rows, channels, gathered);
        gathered += rows * channels;
      }
    }
  }

  void multiply(const SumTile& tile, std::byte* scratch) const {
    const size_t channels = product_.window.channels;
    const size_t depth = product_.taps() * channels;
    const auto* weights = static_cast<const int8_t*>(product_.weights) + tile.first_column * depth;
    const auto* inputs = array_at<uint8_t>(scratch, gathered_);
    auto* sums = static_cast<int32_t*>(tile.sums);
    std::fill_n(sums, tile.rows * tile.stride, 0);
    for (int kx = 0; kx < x_.taps; ++kx) {
      const Reach across = reach_of(x_, kx);
      const size_t line_length = across.count * tile.stride;
      const bool narrow = across.count != static_cast<size_t>(x_.output);
      int32_t* own = narrow ? array_at<int32_t>(scratch, narrow_sums_) : sums;
      if (narrow) std::fill_n(own, y_.output * line_length, 0);
      for (int ky = 0; ky < y_.taps; ++ky) {
        const Reach down = reach_of(y_, ky);
        const size_t rows = down.count * across.count;
        if (rows == 0) continue;
        gemm_.multiply({.inputs = inputs,
                        .input_stride = channels,
                        .weights = weights + (ky * x_.taps + kx) * channels * kPanel,
                        .panel_stride = depth * kPanel,
                        .sums = own + down.first * line_length,
                        .rows = rows,
                        .panels = tile.stride / kPanel,
                        .depth = channels,
                        .accumulate = true});
        inputs += rows * channels;
      }
      for (int line = 0; narrow && line < y_.output; ++line, own += line_length) {
        int32_t* to = sums + (line * x_.output + across.first) * tile.stride;
        std::transform(own, own + line_length, to, to, std::plus<uint32_t>());
      }
    }
  }

  const Product& product_;
  const WindowAxis &y_, &x_;
  const FloatKernels& floating_;
  const IntegerGemmKernel& gemm_;
  bool requantize_ = false;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t held_, gathered_, unpacked_, sums_, narrow_sums_;
};

bool skipping_padding_pays(const KernelSet& kernels, const Product& product) {
  const size_t most = gemm_of(kernels, product).tile.rows;
  const size_t pixels = product.image_pixels();
  if (product.padding != 0 || pixels > most || product.output.input_zeros != nullptr ||
      product.output.weight_zeros != nullptr) {
    return false;
  }
  // The usual driver would fill a tile with several images, which then share the weights.
  if (product.window.batch > 1 && 2 * pixels <= most) return false;
  const size_t inner = count_inner_taps(product.window.y) * count_inner_taps(product.window.x);
  return 12 * inner <= 11 * pixels * product.taps();
}

}  // namespace

Route small_image_route(const KernelSet& kernels, const Product& product) {
  if (!has_form(kernels, product)) return {};
  return route_of("gemm-per-tap", SmallImages(kernels, product),
                  skipping_padding_pays(kernels, product));
}

}  // namespace rt::kernels
