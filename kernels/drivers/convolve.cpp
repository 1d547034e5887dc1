// Convolution and matrix products by GEMM.
//
// A task is a block of rows and a range of columns of one group. It makes the rows readable once,
// in place if it can, then has the microkernel sum one tile of columns after another and the output
// stage finish each while it is in the cache.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "kernels/drivers/im2col.h"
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

/// Whether output pixel i reads input pixel i and no other.
bool is_pointwise(const WindowAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.output == axis.input;
}

void add_row_sums(const uint8_t* inputs, size_t stride, size_t rows, size_t depth, int32_t* sums) {
  for (size_t row = 0; row < rows; ++row, inputs += stride) {
    sums[row] = static_cast<int32_t>(
        std::accumulate(inputs, inputs + depth, static_cast<uint32_t>(sums[row])));
  }
}

/// Int8 weights that meet floats are dequantized this many columns at a time.
constexpr size_t kDequantizedColumns = 2 * kPanel;

/// From `depth` k of a panel in NK16n4k to NK16n. Of its channels, `count` exist.
void dequantize_panel(const int8_t* weights, const float* scales, size_t count, size_t depth,
                      float* floats) {
  std::array<float, kPanel> factors{};
  std::copy_n(scales, std::min(count, kPanel), factors.begin());
  for (size_t k = 0; k < depth; k += 4) {
    // A word holds four k of one channel, so shifts pick them out with no shuffle.
    std::array<uint32_t, kPanel> words;
    std::memcpy(words.data(), weights + k * kPanel, sizeof(words));
    for (int shift = 24; shift >= 0; shift -= 8, floats += kPanel) {
#pragma GCC unroll 1
      for (size_t n = 0; n < kPanel; ++n) {
        floats[n] = static_cast<float>(static_cast<int32_t>(words[n] << shift) >> 24) * factors[n];
      }
    }
  }
}

class Convolution {
 public:
  Convolution(const KernelSet& kernels, const Product& product)
      : product_(product),
        floating_(*kernels.floating),
        integer_(kernels.integer->gemm[headroom_index(product.headroom)]),
        add_row_sums_(kernels.integer->add_row_sums ? kernels.integer->add_row_sums : add_row_sums),
        tile_(product.integer ? integer_.tile : floating_.gemm_tile),
        rows_(product.rows()),
        columns_(product.output.channels / product.groups),
        depth_(product.taps() * (product.window.channels / product.groups)) {
    const size_t rows = std::min(tile_.rows, rows_);
    const size_t depth = std::min(tile_.depth, round_up(depth_, kDepthStep));
    sums_ = plan_.add(rows * std::min(tile_.columns, round_up(columns_, kPanel)) * sizeof(float));
    input_sums_ = plan_.add(rows * sizeof(int32_t));
    gathered_ = plan_.add(rows * depth * product.element_size() +
                          (takes_short_runs() ? kShortRunSlack : 0));
    packed_ = plan_.add(product.integer ? rows * depth * integer_.packed_size : 0);
    dequantized_ = plan_.add(dequantizes() ? kDequantizedColumns * depth * sizeof(float) : 0);
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  void run(const Context& context) {
    requantize_ = can_requantize(floating_, product_);
    const uint64_t work = uint64_t{rows_} * product_.output.channels * depth_;
    const size_t threads = threads_for(work, context.threads);

    // Each thread should get several tasks, so that the others can take over from a slow one.
    // Splitting the rows makes each thread read all weights, and splitting the columns all inputs,
    // so the larger side is split.
    size_t row_blocks = divide_up(rows_, tile_.rows);
    size_t column_blocks = 1;
    if (threads > 1 && row_blocks * product_.groups < 8 * threads) {
      if (rows_ >= columns_) {
        row_blocks = round_up(row_blocks, threads);
      } else {
        const size_t each = std::min<uint64_t>(work / threads >> 20, columns_ / threads / 32);
        column_blocks =
            threads * std::clamp<size_t>(each / row_blocks, 1, divide_up(6, row_blocks));
      }
    }
    const size_t block_rows = part_length(rows_, row_blocks, tile_.row_step);
    const size_t block_columns = part_length(columns_, column_blocks, kPanel);
    row_blocks = divide_up(rows_, block_rows);
    column_blocks = divide_up(columns_, block_columns);

    Context team = context;
    if (threads == 1) team.threads = 1;
    const size_t groups = product_.groups;
    team.parallel_for(column_blocks * row_blocks * groups, [&](size_t index, std::byte* scratch) {
      const size_t row = index / groups % row_blocks * block_rows;
      const size_t column = index / groups / row_blocks * block_columns;
      const size_t end = std::min(column + block_columns, columns_);
      run_task({index % groups, row, std::min(block_rows, rows_ - row), 0, depth_}, column, end,
               scratch);
    });
  }

 private:
  /// Inputs in the form that the microkernel reads; the stride counts bytes.
  struct Rows {
    const uint8_t* data;
    size_t stride;
  };

  bool dequantizes() const { return !product_.integer && product_.output.scales != nullptr; }

  void run_task(Patches patches, size_t begin, size_t end, std::byte* scratch) const {
    int32_t* input_sums = nullptr;
    if (product_.output.weight_zeros != nullptr) {
      input_sums = array_at<int32_t>(scratch, input_sums_);
      std::fill_n(input_sums, patches.rows, 0);
    }
    SumTile tile{.sums = scratch + sums_,
                 .integer = product_.integer,
                 .requantize = requantize_,
                 .first_row = patches.first_row,
                 .rows = patches.rows,
                 .input_sums = input_sums,
                 .input_shift = input_shift()};
    const size_t depth_blocks = divide_up(depth_, tile_.depth);
    const size_t block_depth = part_length(depth_, std::max<size_t>(depth_blocks, 1), kDepthStep);
    Rows rows{};
    size_t column = begin;
    if (kHasFastPaths && requantize_ && integer_.multiply_fused != nullptr && depth_blocks == 1 &&
        product_.output.only_clamps()) {
      // If the microkernel cannot take the last panel, that is left to the loop below.
      tile.first_column = patches.group * columns_ + begin;
      tile.columns = end - begin;
      if (tile.columns % integer_.fused_step != 0) tile.columns -= tile.columns % kPanel;
      rows = prepare(patches, input_sums, scratch);
      integer_.multiply_fused(integer_gemm(patches, rows, begin, tile), product_.output, tile);
      column += tile.columns;
    }
    for (; column < end; column += tile_.columns) {
      tile.first_column = patches.group * columns_ + column;
      tile.columns = std::min(tile_.columns, end - column);
      tile.stride = round_up(tile.columns, kPanel);
      patches.first_k = 0;
      do {
        patches.depth = std::min(block_depth, depth_ - patches.first_k);
        if (rows.data == nullptr || depth_blocks > 1) {
          rows = prepare(patches, column == begin ? input_sums : nullptr, scratch);
        }
        multiply(patches, rows, column, tile, scratch);
        patches.first_k += block_depth;
      } while (patches.first_k < depth_);
      floating_.finish(product_.output, tile);
    }
  }

  /// Also adds each row's sum to `input_sums`, unless that is null.
  Rows prepare(const Patches& patches, int32_t* input_sums, std::byte* scratch) const {
    const size_t depth = product_.integer ? round_up(patches.depth, kDepthStep) : patches.depth;
    const Rows rows = find_or_gather(patches, depth, scratch);
    if (input_sums != nullptr) {
      add_row_sums_(rows.data, rows.stride, patches.rows, patches.depth, input_sums);
    }
    if (!product_.integer || integer_.pack == nullptr) return rows;
    auto* packed = array_at<uint8_t>(scratch, packed_);
    integer_.pack(rows.data, rows.stride, patches.rows, depth, packed);
    return {packed, depth * integer_.packed_size};
  }

  /// With the sums of the weights at hand, the output stage corrects for a shift at no cost.
  int32_t input_shift() const {
    const OutputStage& stage = product_.output;
    return stage.input_zeros != nullptr && stage.weight_zeros == nullptr ? integer_.input_shift : 0;
  }

  bool takes_short_runs() const {
    return kHasFastPaths && depth_ <= tile_.depth && has_short_runs(product_);
  }

  /// Gives rows that can be read up to `depth`, which may be more than the patches have.
  Rows find_or_gather(const Patches& patches, size_t depth, std::byte* scratch) const {
    const Window& window = product_.window;
    const size_t element = product_.element_size();
    if (is_pointwise(window.y) && is_pointwise(window.x)) {
      const size_t first =
          patches.first_row * window.channels + patches.group * depth_ + patches.first_k;
      if (first + (patches.rows - 1) * window.channels + depth <= product_.input_elements()) {
        return {static_cast<const uint8_t*>(product_.input) + first * element,
                window.channels * element};
      }
    }
    auto* gathered = array_at<uint8_t>(scratch, gathered_);
    if (kHasFastPaths && takes_short_runs()) {
      im2col_short_runs(product_, patches, gathered, depth);
      return {gathered, depth};
    }
    for (size_t row = 1; depth != patches.depth && row <= patches.rows; ++row) {
      std::memset(gathered + row * depth - kDepthStep, 0, kDepthStep);
    }
    im2col(product_, patches, gathered, depth * element);
    return {gathered, depth * element};
  }

  /// In elements.
  size_t panel_stride() const {
    return kPanel * (product_.integer || dequantizes() ? round_up(depth_, kDepthStep) : depth_);
  }
  size_t first_weight(const Patches& patches, size_t column) const {
    const size_t panel = patches.group * divide_up(columns_, kPanel) + column / kPanel;
    return panel * panel_stride() + patches.first_k * kPanel;
  }

  IntegerGemm integer_gemm(const Patches& patches, const Rows& rows, size_t column,
                           const SumTile& tile) const {
    return {.inputs = rows.data,
            .input_stride = rows.stride,
            .weights = static_cast<const int8_t*>(product_.weights) + first_weight(patches, column),
            .panel_stride = panel_stride(),
            .sums = static_cast<int32_t*>(tile.sums),
            .rows = tile.rows,
            .panels = tile.stride / kPanel,
            .depth = patches.depth,
            .accumulate = patches.first_k != 0,
            .shifted = tile.input_shift != 0};
  }

  void multiply(const Patches& patches, const Rows& rows, size_t column, const SumTile& tile,
                std::byte* scratch) const {
    if (product_.integer) {
      integer_.multiply(integer_gemm(patches, rows, column, tile));
      return;
    }
    FloatGemm gemm{.a = reinterpret_cast<const float*>(rows.data),
                   .a_stride = rows.stride / sizeof(float),
                   .b_stride = kPanel,
                   .panel_stride = panel_stride(),
                   .c = static_cast<float*>(tile.sums),
                   .c_stride = tile.stride,
                   .rows = tile.rows,
                   .panels = tile.stride / kPanel,
                   .depth = patches.depth,
                   .accumulate = patches.first_k != 0};
    if (dequantizes()) {
      multiply_dequantized(patches, column, gemm, array_at<float>(scratch, dequantized_));
    } else {
      gemm.b = static_cast<const float*>(product_.weights) + first_weight(patches, column);
      gemm.ends_in_half = tile.stride - tile.columns >= kPanel / 2;
      floating_.gemm(gemm);
    }
  }

  void multiply_dequantized(const Patches& patches, size_t column, FloatGemm gemm,
                            float* floats) const {
    const auto* weights = static_cast<const int8_t*>(product_.weights);
    const float* scales = product_.output.scales + patches.group * columns_;
    gemm.b = floats;
    gemm.panel_stride = kPanel * round_up(gemm.depth, kDepthStep);
    for (const size_t end = column + gemm.panels * kPanel; column < end;) {
      gemm.panels = std::min(kDequantizedColumns, end - column) / kPanel;
      for (size_t i = 0; i < gemm.panels; ++i, column += kPanel) {
        dequantize_panel(weights + first_weight(patches, column), scales + column,
                         columns_ - column, gemm.depth, floats + i * gemm.panel_stride);
      }
      floating_.gemm(gemm);
      gemm.c += gemm.panels * kPanel;
    }
  }

  const Product& product_;
  const FloatKernels& floating_;
  const IntegerGemmKernel& integer_;
  decltype(&add_row_sums) add_row_sums_;
  const GemmTile& tile_;
  /// The sizes of one group's matrix product.
  size_t rows_, columns_, depth_;
  bool requantize_ = false;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t sums_, input_sums_, gathered_, packed_, dequantized_;
};

}  // namespace

Route choose_convolution(const KernelSet& kernels, const Product& product) {
  const bool pointwise = is_pointwise(product.window.y) && is_pointwise(product.window.x);
  Route route = route_of(pointwise ? "gemm" : "im2col", Convolution(kernels, product));
  route = prefer(own_convolution_route(kernels, product), route);
  if (!kHasFastPaths) return route;
  return prefer(winograd_route(kernels, product),
                prefer(small_image_route(kernels, product), route));
}

}  // namespace rt::kernels
