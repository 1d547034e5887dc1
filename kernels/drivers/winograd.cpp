// Integer 3×3 convolutions in Winograd's form F(4×4, 3×3), which gives the very same sums with a
// quarter of the multiplications.
//
// A tile of 4×4 output pixels depends on a patch of 6×6 inputs. Patches and weights are transformed
// to 36 int16 points each, there is one matrix product over the channels for each point, and the 36
// sums are transformed back. The transforms are scaled to integers, so the result comes out up to
// 576 times too large, modulo 2^32. The factor 9 is undone by its inverse and the power of two by a
// shift, which is exact for sums below 2^25.
//
// Transformed weights are eight times as large, so they are not kept. They are made for one panel
// and one row of six points at a time, which is little enough to stay in the L1 cache.
#include <algorithm>
#include <array>
#include <cstring>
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

constexpr int kTileSide = 4;
constexpr int kPatchSide = 6;
constexpr size_t kPoints = 36;
constexpr size_t kChunk = WinogradLayout::kChunk;
/// Sums are transformed back for this many tiles at a time.
constexpr size_t kFinishStep = 16;

bool has_winograd_form(const KernelSet& kernels, const Product& product) {
  const auto fits = [](const WindowAxis& axis) {
    return fits_winograd(axis.taps, axis.stride, axis.dilation);
  };
  return kernels.integer->winograd != nullptr && product.integer && fits(product.window.y) &&
         fits(product.window.x) &&
         has_winograd_depth(product.groups, product.window.channels, product.headroom);
}

const WinogradKernels& best_variant(const WinogradKernels* kernels) {
  return kernels->variant != nullptr && kernels->prefers_variant() ? *kernels->variant : *kernels;
}

/// An odd number of cache lines, so that neighbouring points fall into different sets of the cache.
template <class T>
size_t odd_stride(size_t elements) {
  constexpr size_t kLine = kScratchAlignment / sizeof(T);
  return (divide_up(elements, kLine) | 1) * kLine;
}

/// Copies `depth` channels, from `first` on, of each tap of a panel. In the copy a tap starts on a
/// block of four, and has zeros past the last of its `channels`.
void pad_taps(const int8_t* panel, size_t channels, size_t first, size_t depth, int8_t* to) {
  using Block = std::array<uint32_t, kPanel>;
  for (size_t tap = 0; tap < 9; ++tap) {
    for (size_t channel = first; channel < first + depth; channel += 4, to += sizeof(Block)) {
      Block block = {};
      if (channel < channels) {
        const size_t k = tap * channels + channel;
        const size_t count = std::min<size_t>(channels - channel, 4);
        Block next;
        std::memcpy(&block, panel + k / 4 * sizeof(Block), sizeof(Block));
        std::memcpy(&next, panel + (k + count - 1) / 4 * sizeof(Block), sizeof(Block));
        const auto shift = static_cast<int>(k % 4 * 8);
        const uint32_t mask = UINT32_MAX >> (32 - 8 * count);
        for (size_t n = 0; n < kPanel; ++n) {
          block[n] = (block[n] >> shift | next[n] << 1 << (31 - shift)) & mask;
        }
      }
      std::memcpy(to, &block, sizeof(Block));
    }
  }
}

class Winograd {
 public:
  Winograd(const KernelSet& kernels, const Product& product)
      : product_(product),
        kernels_(best_variant(kernels.integer->winograd)),
        floating_(*kernels.floating),
        channels_(round_up(product.window.channels, kDepthStep)),
        chunked_(round_up(channels_, kChunk)),
        across_(divide_up(product.window.x.output, kTileSide)),
        image_tiles_(across_ * divide_up(product.window.y.output, kTileSide)),
        tiles_(product.window.batch * image_tiles_),
        max_tiles_(std::min({kernels_.thread_elements / chunked_, kernels_.tile.rows, tiles_})),
        sum_stride_(odd_stride<int32_t>(max_tiles_ * kernels_.row_sums * kPanel)) {
    const size_t depth = std::min(channels_, kernels_.tile.depth);
    // The last strip has fewer empty places than there are strips.
    const size_t strips = divide_up(max_tiles_, kernels_.tile.row_step);
    const size_t point_elements = (max_tiles_ + strips) * chunked_ + strips * kChunk;
    held_ = plan_.add(sizeof(size_t));
    padding_ = plan_.add(chunked_);
    last_pixel_ = plan_.add(chunked_);
    padded_ = plan_.add(is_padded() ? 9 * depth * kPanel : 0);
    reordered_ = plan_.add(kernels_.reorder_weights != nullptr ? 9 * depth * kPanel : 0);
    inputs_ = plan_.add(kPoints * point_elements * sizeof(int16_t));
    input_terms_ = plan_.add(kPoints * max_tiles_ * sizeof(int32_t));
    weights_ = plan_.add(kPatchSide * kPanel * (depth * sizeof(int16_t) + sizeof(int32_t)));
    sums_ = plan_.add(kernels_.tile.columns / kPanel * kPatchSide * sum_stride_ * sizeof(int32_t));
    pixels_ =
        plan_.add(kFinishStep * kTileSide * kTileSide * kernels_.tile.columns * sizeof(int32_t));
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  /// Compares the costs for each pair of an input and an output channel.
  bool pays() const {
    if (tiles_ == 0 || product_.output.channels == 0) return false;
    const WinogradCosts& costs = kernels_.costs;
    const uint64_t per_tile =
        costs.products + costs.sums / channels_ + costs.inputs / product_.output.channels;
    const uint64_t per_block = costs.weights + (is_padded() ? costs.weights / 3 : 0);
    const uint64_t per_pixel = costs.direct[headroom_index(product_.headroom)];
    return (tiles_ * per_tile + divide_up(tiles_, max_tiles_) * per_block) * channels_ <
           product_.rows() * per_pixel * product_.window.channels;
  }

  /// A task is one tile of columns of one block. They are small so that a slow thread holds up no
  /// other, and a thread keeps a block's transformed inputs for as long as it stays with it.
  void run(const Context& context) {
    requantize_ = can_requantize(floating_, product_);
    const size_t columns = product_.output.channels;
    const size_t block_tiles = divide_up(tiles_, divide_up(tiles_, tiles_for(context.threads)));
    const size_t steps = divide_up(columns, kernels_.tile.columns);
    for (size_t thread = 0; thread < context.threads; ++thread) {
      *array_at<size_t>(context.scratch + thread * context.scratch_stride, held_) = SIZE_MAX;
    }
    context.parallel_for(divide_up(tiles_, block_tiles) * steps, [&](size_t index,
                                                                     std::byte* scratch) {
      const size_t first = index / steps * block_tiles;
      const size_t count = std::min(block_tiles, tiles_ - first);
      if (std::exchange(*array_at<size_t>(scratch, held_), first) != first) {
        transform_inputs(first, count, scratch);
      }
      const size_t column = index % steps * kernels_.tile.columns;
      const size_t panels = divide_up(std::min(kernels_.tile.columns, columns - column), kPanel);
      for (size_t i = 0; i < panels; ++i) {
        multiply(first, count, column + i * kPanel, sums_of(i, scratch), scratch);
      }
      finish(first, count, column, panels * kPanel, scratch);
    });
  }

 private:
  /// Channels are padded to whole steps. What is read there meets weights of zero.
  bool is_padded() const { return channels_ != product_.window.channels; }

  /// The most tiles of a block. However many threads share the cache, it is worth a whole strip.
  size_t tiles_for(size_t threads) const {
    const size_t share = kernels_.shared_elements / threads / chunked_;
    return std::min(max_tiles_, std::max(share, kernels_.tile.row_step));
  }

  /// Cuts a block into as few strips as can be, of nearly equal height.
  WinogradLayout layout_of(size_t tiles) const {
    const size_t strips = divide_up(tiles, kernels_.tile.row_step);
    const size_t height = divide_up(tiles, strips);
    const size_t point_stride = odd_stride<int16_t>(height * chunked_);
    return {height, point_stride, strips * kPatchSide * point_stride};
  }

  int32_t* sums_of(size_t panel, std::byte* scratch) const {
    return array_at<int32_t>(scratch, sums_) + panel * kPatchSide * sum_stride_;
  }

  /// Points to the pixels of a tile's patch, in the image or in the scratch.
  void find_pixels(size_t image, size_t index, std::byte* scratch, const uint8_t** pixels) const {
    const auto [batch, y, x, channels] = product_.window;
    const auto* input = static_cast<const uint8_t*>(product_.input);
    const auto* padding = array_at<uint8_t>(scratch, padding_);
    const int64_t top = static_cast<int64_t>(index / across_) * kTileSide - y.pad_before;
    const int64_t left = static_cast<int64_t>(index % across_) * kTileSide - x.pad_before;
    const int64_t begin = std::max<int64_t>(-left, 0);
    const int64_t end = std::min<int64_t>(x.input - left, kPatchSide);
    std::fill_n(pixels, kPoints, padding);
    for (int64_t line = top; line < top + kPatchSide; ++line, pixels += kPatchSide) {
      if (line < 0 || line >= y.input || begin >= end) continue;
      const size_t first = (image * y.input + line) * x.input + left;
#pragma GCC unroll 6
      for (int64_t i = 0; i < kPatchSide; ++i) {
        if (i >= begin && i < end) pixels[i] = input + (first + i) * channels;
      }
      // The kernel reads whole chunks, which would overrun the very last pixel.
      if (first + end == batch * y.input * x.input) {
        auto* copy = array_at<uint8_t>(scratch, last_pixel_);
        std::fill(std::copy_n(pixels[end - 1], channels, copy), copy + chunked_, 0);
        pixels[end - 1] = copy;
      }
    }
  }

  void transform_inputs(size_t first, size_t count, std::byte* scratch) const {
    const WinogradLayout layout = layout_of(count);
    for (size_t tile = 0; tile < count; ++tile) {
      const size_t image = (first + tile) / image_tiles_;
      const size_t index = (first + tile) % image_tiles_;
      if (tile == 0 || index == 0) {
        std::memset(scratch + padding_, product_.padding_of(image), chunked_);
      }
      const uint8_t* pixels[kPoints];
      find_pixels(image, index, scratch, pixels);
      int16_t* to = array_at<int16_t>(scratch, inputs_) +
                    tile / layout.height * kPatchSide * layout.point_stride +
                    tile % layout.height * kChunk;
      kernels_.transform_inputs(pixels, channels_, to, layout,
                                array_at<int32_t>(scratch, input_terms_) + tile * kPoints);
    }
  }

  /// Nine taps of some channels of a panel, `stride` bytes apart.
  struct Taps {
    const int8_t* weights;
    size_t stride;
  };

  /// Gives `depth` channels from `first` on as `transform_weights` takes them.
  Taps taps_of(const int8_t* panel, size_t first, size_t depth, std::byte* scratch) const {
    Taps taps{panel + first * kPanel, channels_ * kPanel};
    if (is_padded()) {
      auto* padded = array_at<int8_t>(scratch, padded_);
      pad_taps(panel, product_.window.channels, first, depth, padded);
      taps = {padded, depth * kPanel};
    }
    if (kernels_.reorder_weights == nullptr) return taps;
    auto* reordered = array_at<int8_t>(scratch, reordered_);
    kernels_.reorder_weights(taps.weights, taps.stride, depth, reordered);
    return {reordered, depth * kPanel};
  }

  /// How many of a block's tiles need the last row of points. It serves only a tile's fourth line,
  /// so the tiles at the block's end can do without if that line lies below the image.
  size_t tiles_with_last_row(size_t first, size_t tiles) const {
    const size_t end = (first + tiles - 1) % image_tiles_ + 1;
    const size_t whole = product_.window.y.output / kTileSide * across_;
    return end > whole ? tiles - std::min(tiles, end - whole) : tiles;
  }

  /// Takes the panel that starts at `column`, and meanwhile has the next one prefetched.
  void multiply(size_t first, size_t tiles, size_t column, int32_t* sums,
                std::byte* scratch) const {
    const size_t column_bytes = round_up(9 * product_.window.channels, kDepthStep);
    const auto* panel = static_cast<const int8_t*>(product_.weights) + column * column_bytes;
    auto* weights = array_at<int16_t>(scratch, weights_);
    const WinogradLayout layout = layout_of(tiles);
    const size_t last_tiles = tiles_with_last_row(first, tiles);
    auto prefetch = reinterpret_cast<uintptr_t>(panel + kPanel * column_bytes);
    for (size_t channel = 0; channel < channels_; channel += kernels_.tile.depth) {
      const size_t depth = std::min(kernels_.tile.depth, channels_ - channel);
      const size_t share = 9 * depth * kPanel / kPatchSide;
      const Taps taps = taps_of(panel, channel, depth, scratch);
      for (size_t row = 0; row < kPatchSide; ++row, prefetch += share) {
        const size_t count = row + 1 < kPatchSide ? tiles : last_tiles;
        if (count == 0) continue;
        kernels_.transform_weights[row](taps.weights, taps.stride, depth, weights);
        kernels_.multiply(
            {.inputs = array_at<int16_t>(scratch, inputs_) + row * layout.row_stride +
                       channel * layout.height,
             .layout = layout,
             .input_terms = array_at<int32_t>(scratch, input_terms_) + row * kPatchSide,
             .weights = weights,
             .sums = sums + row * sum_stride_,
             .tiles = count,
             .channels = depth,
             .accumulate = channel != 0,
             .prefetch = prefetch,
             .prefetch_bytes = share});
      }
    }
  }

  /// Takes the tiles in runs that lie side by side, each of which covers four lines of pixels.
  void finish(size_t first, size_t count, size_t column, size_t stride, std::byte* scratch) const {
    const size_t height = product_.window.y.output;
    const size_t width = product_.window.x.output;
    auto* pixels = array_at<int32_t>(scratch, pixels_);
    for (size_t done = 0; done < count;) {
      const size_t image = (first + done) / image_tiles_;
      const size_t index = (first + done) % image_tiles_;
      const size_t tiles = std::min({count - done, across_ - index % across_, kFinishStep});
      const size_t top = index / across_ * kTileSide;
      const size_t left = index % across_ * kTileSide;
      for (size_t n = 0; n < stride; n += kPanel) {
        kernels_.transform_sums(sums_of(n / kPanel, scratch) + done * kernels_.row_sums * kPanel,
                                sum_stride_, tiles, stride, pixels + n);
      }
      for (size_t line = 0; line < kTileSide && top + line < height; ++line) {
        const SumTile tile{.sums = pixels + line * tiles * kTileSide * stride,
                           .integer = true,
                           .requantize = requantize_,
                           .stride = stride,
                           .first_row = (image * height + top + line) * width + left,
                           .rows = std::min(tiles * kTileSide, width - left),
                           .first_column = column,
                           .columns = std::min(stride, product_.output.channels - column)};
        floating_.finish(product_.output, tile);
      }
      done += tiles;
    }
  }

  const Product& product_;
  const WinogradKernels& kernels_;
  const FloatKernels& floating_;
  /// The input's channels, rounded up to whole steps and to whole chunks.
  size_t channels_, chunked_;
  /// The tiles across an image, in an image, in all, and at most in a block.
  size_t across_, image_tiles_, tiles_, max_tiles_;
  size_t sum_stride_;
  bool requantize_ = false;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t held_, padding_, last_pixel_, padded_, reordered_;
  size_t inputs_, input_terms_, weights_, sums_, pixels_;
};

}  // namespace

Route winograd_route(const KernelSet& kernels, const Product& product) {
  if (!has_winograd_form(kernels, product)) return {};
  const Winograd driver(kernels, product);
  return route_of("winograd", driver, product.output.weight_zeros == nullptr && driver.pays());
}

}  // namespace rt::kernels
