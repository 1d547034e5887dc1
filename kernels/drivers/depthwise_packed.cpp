// Integer depthwise convolution in tiles that fit the first-level cache. A tile's inputs are first
// packed, with their padding, into the form that the set multiplies. So each input is widened or
// interleaved once, and the kernel meets no edge of the image.
//
// A task is a band of lines for a range of channels. Neighbouring tasks share a band, which stays
// in the second-level cache.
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

constexpr size_t kGroup = CellLayout::kGroup;
constexpr size_t kLineStep = PackedTile::kLineStep;
constexpr int kMaxHeight = 7;
/// The most results in a line of a tile.
constexpr size_t kLineResults = 512;
/// What a tile's cells and sums should fit. Twice as much holds the lowest tile of the largest
/// window, and what a kernel reads past any tile.
constexpr size_t kTileBytes = 21 << 10;
/// The inputs of a band, with all their channels.
constexpr size_t kBandBytes = 128 << 10;

class PackedTiles {
 public:
  PackedTiles(const KernelSet& kernels, const PackedDepthwiseKernels& packed,
              const Product& product)
      : product_(product),
        y_(product.window.y),
        x_(product.window.x),
        floating_(*kernels.floating),
        packed_(packed),
        layout_(packed_.layout),
        window_rows_(layout_.products(y_.taps, y_.stride) * layout_.lines),
        constant_bytes_(CellLayout::kTermBytes + layout_.phases(y_.stride) * window_rows_ *
                                                     x_.taps * CellLayout::kCellBytes) {
    constants_ = plan_.add(PackedTile::kMaxChannels / kGroup * constant_bytes_);
    cells_ = plan_.add(2 * kTileBytes);
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  void run(const Context& context) {
    const Window& window = product_.window;
    const OutputStage& stage = product_.output;
    multiply_ = packed_.find(window);
    requantize_ = can_requantize(floating_, product_);
    fuses_ =
        requantize_ && stage.only_clamps() && stage.scales != nullptr && stage.residual == nullptr;

    // A tile takes half of each cache line, or all of it if it can still span the image.
    const bool narrow = x_.output * PackedTile::kMaxChannels <= kLineResults;
    const size_t width = PackedTile::kMaxChannels / (narrow ? 1 : 2);
    const size_t ranges = divide_up(window.channels, width);

    Context team = context;
    team.threads =
        threads_for(uint64_t{product_.rows()} * window.channels * product_.taps(), context.threads);
    // With a few tasks for each thread, a slow core does not hold up the others.
    const size_t least_tasks = team.threads > 1 ? 4 * team.threads : 1;
    const size_t parts = std::max(divide_up(image_bytes(), kBandBytes),
                                  divide_up(least_tasks, window.batch * ranges));
    const size_t band = part_length(y_.output, parts, kLineStep);
    const size_t bands = divide_up(y_.output, band);
    if (team.threads > 1) team.threads = context.threads;

    team.parallel_for(window.batch * bands * ranges, [&](size_t index, std::byte* scratch) {
      const size_t image = index / ranges / bands;
      const size_t line = index / ranges % bands * band;
      const size_t channel = index % ranges * width;
      run_task(image, line, std::min<size_t>(line + band, y_.output), channel,
               std::min(width, window.channels - channel), scratch);
    });
  }

 private:
  size_t image_bytes() const { return product_.window.channels * y_.input * x_.input; }
  size_t columns_for(size_t pixels) const { return (pixels - 1) * x_.stride + x_.taps; }
  size_t rows_for(size_t lines) const {
    const size_t last_top = (lines - 1) * y_.stride / layout_.lines;
    return round_up(last_top + window_rows_, CellLayout::kRowStep);
  }

  void run_task(size_t image, size_t begin, size_t end, size_t first_channel, size_t channels,
                std::byte* scratch) const {
    const bool fused = fuses_ && channels % kGroup == 0;
    const size_t stride = round_up(channels, kPanel);
    const size_t width = x_.output;
    const size_t widest = kLineResults / (stride * PackedTile::kPixelStep) * PackedTile::kPixelStep;
    const size_t strip =
        std::min(width, part_length(width, divide_up(width, widest), PackedTile::kPixelStep));

    // The lowest tile, and as many more steps of lines as fit.
    const size_t row_bytes = stride / kGroup * columns_for(strip) * CellLayout::kCellBytes;
    const size_t sum_bytes = fused ? 0 : kLineStep * strip * stride * sizeof(int32_t);
    const size_t lowest = rows_for(kLineStep) * row_bytes + sum_bytes;
    const size_t step_bytes = kLineStep * y_.stride / layout_.lines * row_bytes + sum_bytes;
    const size_t highest = kLineStep * (1 + (std::max(lowest, kTileBytes) - lowest) / step_bytes);
    const size_t height = part_length(end - begin, divide_up(end - begin, highest), kLineStep);

    const size_t first_row = image * product_.image_pixels();
    auto* result = static_cast<uint8_t*>(product_.output.result);
    PackedTile tile{.window = &product_.window,
                    .stage = &product_.output,
                    .image = static_cast<const uint8_t*>(product_.input) + image * image_bytes(),
                    .padding = product_.padding_of(image),
                    .first_channel = first_channel,
                    .channels = channels,
                    .cells = scratch + cells_,
                    .constants = scratch + constants_,
                    .constant_bytes = constant_bytes_,
                    .result = fused ? result + first_row * product_.window.channels : nullptr,
                    .sums = array_at<int32_t>(scratch, cells_ + rows_for(height) * row_bytes)};
    packed_.prepare(tile, static_cast<const int8_t*>(product_.weights));
    for (tile.first_line = begin; tile.first_line < end; tile.first_line += height) {
      tile.lines = std::min(height, end - tile.first_line);
      tile.rows = rows_for(tile.lines);
      for (tile.first_pixel = 0; tile.first_pixel < width; tile.first_pixel += strip) {
        tile.pixels = std::min(strip, width - tile.first_pixel);
        tile.columns = columns_for(tile.pixels);
        packed_.pack(tile);
        multiply_(tile);
        if (!fused) finish(tile, first_row);
      }
    }
  }

  void finish(const PackedTile& tile, size_t first_row) const {
    const size_t width = x_.output;
    const size_t stride = round_up(tile.channels, kPanel);
    // Whole lines follow one another in the result.
    const size_t step = tile.pixels == width ? tile.lines : 1;
    for (size_t line = 0; line < tile.lines; line += step) {
      floating_.finish(product_.output, {.sums = tile.sums + line * tile.pixels * stride,
                                         .integer = true,
                                         .requantize = requantize_,
                                         .stride = stride,
                                         .first_row = first_row + (tile.first_line + line) * width +
                                                      tile.first_pixel,
                                         .rows = step * tile.pixels,
                                         .first_column = tile.first_channel,
                                         .columns = tile.channels});
    }
  }

  const Product& product_;
  const WindowAxis &y_, &x_;
  const FloatKernels& floating_;
  const PackedDepthwiseKernels& packed_;
  const CellLayout& layout_;
  size_t window_rows_, constant_bytes_;
  PackedTile::Multiply multiply_ = nullptr;
  /// The second says that the kernel can apply the output stage itself.
  bool requantize_ = false, fuses_ = false;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t constants_, cells_;
};

/// The fastest kernels that the shape allows. Their weights may still rule them out.
const PackedDepthwiseKernels& kernels_for(const KernelSet& kernels, const Product& product) {
  const PackedDepthwiseKernels& packed = *kernels.integer->packed_depthwise;
  const bool suits =
      product.output.weight_zeros == nullptr && packed.find(product.window) != nullptr;
  return suits || packed.general == nullptr ? packed : *packed.general;
}

void convolve_packed_tiles(const Context& context, const Product& product) {
  const PackedDepthwiseKernels& packed = kernels_for(*context.kernels, product);
  const bool exact = packed.takes_weights == nullptr ||
                     packed.takes_weights(static_cast<const int8_t*>(product.weights),
                                          divide_up(product.window.channels, kPanel));
  PackedTiles(*context.kernels, exact ? packed : *packed.general, product).run(context);
}

}  // namespace

Route packed_tiles_route(const KernelSet& kernels, const Product& product) {
  const Window& window = product.window;
  if (kernels.integer->packed_depthwise == nullptr || window.channels < kGroup ||
      window.y.dilation != 1 || window.y.taps > kMaxHeight || window.y.stride > 2) {
    return {};
  }
  const PackedDepthwiseKernels& packed = kernels_for(kernels, product);
  if (packed.find(window) == nullptr) return {};
  const auto scratch_of = [&](const PackedDepthwiseKernels* own) {
    return own != nullptr ? PackedTiles(kernels, *own, product).scratch_bytes() : 0;
  };
  return {packed.name, std::max(scratch_of(&packed), scratch_of(packed.general)),
          convolve_packed_tiles};
}

}  // namespace rt::kernels
