// A tile of 4×4 output pixels depends on a patch of 6×6 inputs. Patches and weights are transformed
// to 36 int16 points each, there is one matrix product over the channels for each point, and the 36
// sums are transformed back. The transforms are scaled to integers, so the result comes out 576
// times too large, modulo 2^32. The factor 9 is undone by its inverse and 64 by a shift, which is
// exact for sums below 2^25.
//
// Transformed weights are eight times as large, so they are made in scratch and not kept.
#include "kernels/drivers/winograd.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "kernels/drivers/patches.h"
#include "kernels/drivers/tiling.h"
#include "kernels/drivers/winograd_form.h"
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
/// A task's tiles times the channels is at most this, which bounds the scratch at about 1 MB.
constexpr size_t kBlockElements = 8192;
/// Patches are gathered for this many tiles at a time, and sums transformed back for this many.
constexpr size_t kGatherStep = 4;
constexpr size_t kFinishStep = 16;

bool has_winograd_form(const KernelSet& kernels, const Product& product) {
  const auto fits = [](const WindowAxis& axis) {
    return fits_winograd(axis.taps, axis.stride, axis.dilation);
  };
  return kernels.integer->winograd != nullptr && product.integer && fits(product.window.y) &&
         fits(product.window.x) &&
         has_winograd_depth(product.groups, product.window.channels, product.headroom);
}

/// The convolution whose rows are the patches.
Product tiled(Product product) {
  const size_t images_per_scale = product.output.rows_per_scale / product.image_pixels();
  for (WindowAxis* axis : {&product.window.y, &product.window.x}) {
    axis->output = (axis->output - 1) / kTileSide + 1;
    axis->taps = kPatchSide;
    axis->stride = kTileSide;
  }
  product.output.rows_per_scale = images_per_scale * product.image_pixels();
  return product;
}

/// An odd number of cache lines, so that the 36 points fall into different sets of the cache.
template <class T>
size_t point_stride(size_t elements) {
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
        tiled_(tiled(product)),
        kernels_(*kernels.integer->winograd),
        floating_(*kernels.floating),
        channels_(round_up(product.window.channels, kDepthStep)),
        max_tiles_(std::min({kBlockElements / channels_, kernels_.tile.rows, tiled_.rows()})),
        input_stride_(point_stride<int16_t>(max_tiles_ * channels_)),
        weight_stride_(point_stride<int16_t>(std::min(channels_, kernels_.tile.depth) *
                                             kernels_.tile.columns)),
        sum_stride_(point_stride<int32_t>(max_tiles_ * kernels_.tile.columns)) {
    held_ = plan_.add(sizeof(size_t));
    patches_ = plan_.add(kGatherStep * kPoints * channels_);
    padded_ = plan_.add(is_padded() ? 9 * kernels_.tile.depth * kPanel : 0);
    inputs_ = plan_.add(kPoints * input_stride_ * sizeof(int16_t));
    weights_ = plan_.add(kPoints * weight_stride_ * sizeof(int16_t));
    sums_ = plan_.add(kPoints * sum_stride_ * sizeof(int32_t));
    pixels_ =
        plan_.add(kFinishStep * kTileSide * kTileSide * kernels_.tile.columns * sizeof(int32_t));
    input_scales_ = plan_.add(kFinishStep * kTileSide * sizeof(float));
    input_zeros_ = plan_.add(kFinishStep * kTileSide * sizeof(int32_t));
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  /// Compares the costs for each pair of an input and an output channel.
  bool pays() const {
    const WinogradCosts& costs = kernels_.costs;
    const uint64_t per_tile =
        costs.products + costs.sums / channels_ + costs.inputs / product_.output.channels;
    const uint64_t per_block = costs.weights + (is_padded() ? costs.weights / 3 : 0);
    const uint64_t per_pixel = costs.direct[headroom_index(product_.headroom)];
    const size_t tiles = tiled_.rows();
    return (tiles * per_tile + divide_up(tiles, max_tiles_) * per_block) * channels_ <
           product_.rows() * per_pixel * product_.window.channels;
  }

  /// A task is one tile of columns of one block. They are small so that a slow thread holds up no
  /// other, and a thread keeps a block's transformed inputs for as long as it stays with it.
  void run(const Context& context) const {
    const size_t tiles = tiled_.rows();
    const size_t columns = product_.output.channels;
    const size_t block_tiles = std::min(
        part_length(tiles, divide_up(tiles, max_tiles_), kernels_.tile.row_step), max_tiles_);
    const size_t steps = divide_up(columns, kernels_.tile.columns);
    for (size_t thread = 0; thread < context.threads; ++thread) {
      *array_at<size_t>(context.scratch + thread * context.scratch_stride, held_) = SIZE_MAX;
    }
    context.parallel_for(divide_up(tiles, block_tiles) * steps, [&](size_t index,
                                                                    std::byte* scratch) {
      const size_t first = index / steps * block_tiles;
      const size_t count = std::min(block_tiles, tiles - first);
      if (std::exchange(*array_at<size_t>(scratch, held_), first) != first) {
        transform_inputs(first, count, scratch);
      }
      const size_t column = index % steps * kernels_.tile.columns;
      const size_t panels = divide_up(std::min(kernels_.tile.columns, columns - column), kPanel);
      multiply(count, column, panels, scratch);
      finish(first, count, column, panels * kPanel, scratch);
    });
  }

 private:
  /// Channels are padded to whole steps. What is read there meets weights of zero.
  bool is_padded() const { return channels_ != product_.window.channels; }

  void transform_inputs(size_t first, size_t count, std::byte* scratch) const {
    auto* patches = array_at<uint8_t>(scratch, patches_);
    const size_t depth = kPoints * product_.window.channels;
    for (size_t done = 0; done < count; done += kGatherStep) {
      const size_t tiles = std::min(kGatherStep, count - done);
      gather_patches(tiled_, {0, first + done, tiles, 0, depth}, patches, depth);
      kernels_.transform_inputs(patches, tiles, product_.window.channels,
                                array_at<int16_t>(scratch, inputs_) + done * channels_,
                                input_stride_);
    }
  }

  void multiply(size_t tiles, size_t column, size_t panels, std::byte* scratch) const {
    auto* weights = array_at<int16_t>(scratch, weights_);
    for (size_t channel = 0; channel < channels_; channel += kernels_.tile.depth) {
      const size_t depth = std::min(kernels_.tile.depth, channels_ - channel);
      for (size_t n = 0; n < panels * kPanel; n += kPanel) {
        const auto* panel = static_cast<const int8_t*>(product_.weights) +
                            (column + n) * round_up(9 * product_.window.channels, kDepthStep);
        auto* padded = array_at<int8_t>(scratch, padded_);
        if (is_padded()) pad_taps(panel, product_.window.channels, channel, depth, padded);
        kernels_.transform_weights(is_padded() ? padded : panel + channel * kPanel,
                                   (is_padded() ? depth : channels_) * kPanel, depth,
                                   weights + n * depth, weight_stride_);
      }
      for (size_t point = 0; point < kPoints; ++point) {
        kernels_.multiply(
            {.inputs = array_at<int16_t>(scratch, inputs_) + point * input_stride_ + channel,
             .input_stride = channels_,
             .weights = weights + point * weight_stride_,
             .sums = array_at<int32_t>(scratch, sums_) + point * sum_stride_,
             .rows = tiles,
             .panels = panels,
             .depth = depth,
             .accumulate = channel != 0});
      }
    }
  }

  /// Takes the tiles in runs that lie side by side, each of which covers four lines of pixels.
  void finish(size_t first, size_t count, size_t column, size_t stride, std::byte* scratch) const {
    const size_t height = product_.window.y.output;
    const size_t width = product_.window.x.output;
    const size_t across = tiled_.window.x.output;
    auto* pixels = array_at<int32_t>(scratch, pixels_);
    for (size_t done = 0; done < count;) {
      const size_t image = (first + done) / tiled_.image_pixels();
      const size_t index = (first + done) % tiled_.image_pixels();
      const size_t tiles = std::min({count - done, across - index % across, kFinishStep});
      const size_t top = index / across * kTileSide;
      const size_t left = index % across * kTileSide;
      kernels_.transform_sums(array_at<int32_t>(scratch, sums_) + done * stride, sum_stride_, tiles,
                              stride, pixels);
      for (size_t line = 0; line < kTileSide && top + line < height; ++line) {
        SumTile tile{.sums = pixels + line * tiles * kTileSide * stride,
                     .integer = true,
                     .stride = stride,
                     .first_row = (image * height + top + line) * width + left,
                     .rows = std::min(tiles * kTileSide, width - left),
                     .first_column = column,
                     .columns = std::min(stride, product_.output.channels - column)};
        set_row_terms(product_.output, array_at<float>(scratch, input_scales_),
                      array_at<int32_t>(scratch, input_zeros_), tile);
        floating_.finish(product_.output, tile);
      }
      done += tiles;
    }
  }

  const Product& product_;
  Product tiled_;
  const WinogradKernels& kernels_;
  const FloatKernels& floating_;
  size_t channels_, max_tiles_;
  size_t input_stride_, weight_stride_, sum_stride_;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t held_, patches_, padded_, inputs_, weights_, sums_, pixels_, input_scales_, input_zeros_;
};

}  // namespace

bool winograd_pays(const KernelSet& kernels, const Product& product) {
  return has_winograd_form(kernels, product) && product.output.weight_zeros == nullptr &&
         Winograd(kernels, product).pays();
}

uint64_t winograd_scratch(const KernelSet& kernels, const Product& product) {
  return has_winograd_form(kernels, product) ? Winograd(kernels, product).scratch_bytes() : 0;
}

void convolve_winograd(const Context& context, const Product& product) {
  Winograd(*context.kernels, product).run(context);
}

}  // namespace rt::kernels
