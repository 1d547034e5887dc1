// A task is a block of rows and a range of columns of one group. It makes the rows readable once,
// in place if it can, then has the microkernel sum one tile of columns after another and the output
// stage finish each while it is in the cache.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/drivers/patches.h"
#include "kernels/drivers/product.h"
#include "kernels/drivers/tiling.h"
#include "kernels/drivers/winograd.h"
#include "kernels/float_kernels.h"
#include "kernels/integer_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"

namespace rt::kernels {
namespace {

using namespace tiling;

/// The DSP set has none of the optional kernels, and no flash to spare for their drivers.
#if defined(RT_DSP_SET)
constexpr bool kHasShortcuts = false;
#else
constexpr bool kHasShortcuts = true;
#endif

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

/// Whether no value exceeds `limit` in magnitude, and none is NaN.
bool all_within(const float* values, size_t count, float limit) {
  unsigned beyond = 0;
  for (size_t i = 0; i < count; ++i) beyond |= std::abs(values[i]) <= limit ? 0 : 1;
  return beyond == 0;
}

/// Whether a ByteResult can stand for the output stage of an integer product.
bool is_byte_result(const OutputStage& stage) {
  const bool plain = stage.result_type == Element::UInt8 && stage.result_scale == 1 &&
                     stage.unary == Unary::Identity && stage.min <= stage.max &&
                     stage.scales != nullptr && stage.input_scales == nullptr &&
                     stage.input_zeros == nullptr &&
                     (stage.residual == nullptr || stage.residual_type == Element::UInt8);
  // These keep each of the three terms within 2²⁹.
  return plain && all_within(stage.scales, stage.channels, 0.25F) &&
         (stage.bias == nullptr || all_within(stage.bias, stage.channels, 0x1p29F)) &&
         std::abs(stage.residual_scale) <= 0x1p21F;
}

ByteResult byte_result(const OutputStage& stage, const SumTile& tile, size_t channel,
                       size_t columns) {
  const auto at = [](auto* array, size_t index) { return array ? array + index : nullptr; };
  const size_t first = tile.first_row * stage.channels + channel;
  return {.offsets = at(stage.offsets, channel),
          .weight_zeros = at(stage.weight_zeros, channel),
          .input_sums = tile.input_sums,
          .scales = stage.scales + channel,
          .bias = at(stage.bias, channel),
          .residual = at(static_cast<const uint8_t*>(stage.residual), first),
          .result = static_cast<uint8_t*>(stage.result) + first,
          .stride = stage.channels,
          .columns = columns,
          .residual_scale = stage.residual_scale,
          .min = stage.min,
          .max = stage.max,
          .residual_zero = stage.residual_zero,
          .zero = stage.result_zero};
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
    input_scales_ = plan_.add(rows * sizeof(float));
    input_zeros_ = plan_.add(rows * sizeof(int32_t));
    input_sums_ = plan_.add(rows * sizeof(int32_t));
    gathered_ = plan_.add(rows * depth * product.element_size());
    packed_ = plan_.add(product.integer ? rows * depth * integer_.packed_size : 0);
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  void run(const Context& context) const {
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
    const bool to_bytes = kHasShortcuts && product_.integer &&
                          integer_.multiply_to_bytes != nullptr && depth_ != 0 &&
                          depth_ <= tile_.depth && is_byte_result(product_.output);
    team.parallel_for(column_blocks * row_blocks * groups, [&](size_t index, std::byte* scratch) {
      const size_t row = index / groups % row_blocks * block_rows;
      const size_t column = index / groups / row_blocks * block_columns;
      const size_t end = std::min(column + block_columns, columns_);
      const Patches patches{index % groups, row, std::min(block_rows, rows_ - row), 0, depth_};
      if (to_bytes) {
        run_task_to_bytes(patches, column, end, scratch);
      } else {
        run_task(patches, column, end, scratch);
      }
    });
  }

 private:
  /// Inputs in the form that the microkernel reads; the stride counts bytes.
  struct Rows {
    const uint8_t* data;
    size_t stride;
  };

  /// The microkernel finishes the columns itself, but for a ragged end.
  void run_task_to_bytes(const Patches& patches, size_t begin, size_t end,
                         std::byte* scratch) const {
    int32_t* input_sums = clear_input_sums(patches, scratch);
    const Rows rows = prepare(patches, input_sums, scratch);
    const size_t ragged = (end - begin) % ByteResult::kColumnStep != 0 ? (end - begin) % kPanel : 0;
    const size_t channel = patches.group * columns_;
    const SumTile tile{.sums = scratch + sums_,
                       .integer = true,
                       .stride = kPanel,
                       .first_row = patches.first_row,
                       .rows = patches.rows,
                       .first_column = channel + end - ragged,
                       .columns = ragged,
                       .input_sums = input_sums};
    integer_.multiply_to_bytes(
        integer_gemm(patches, rows, begin, tile),
        byte_result(product_.output, tile, channel + begin, end - ragged - begin));
    if (ragged == 0) return;
    multiply(patches, rows, end - ragged, tile);
    floating_.finish(product_.output, tile);
  }

  void run_task(Patches patches, size_t begin, size_t end, std::byte* scratch) const {
    SumTile tile{.sums = scratch + sums_,
                 .integer = product_.integer,
                 .first_row = patches.first_row,
                 .rows = patches.rows};
    set_row_terms(product_.output, array_at<float>(scratch, input_scales_),
                  array_at<int32_t>(scratch, input_zeros_), tile);
    int32_t* input_sums = clear_input_sums(patches, scratch);
    tile.input_sums = input_sums;

    const size_t depth_blocks = std::max<size_t>(divide_up(depth_, tile_.depth), 1);
    const size_t block_depth = part_length(depth_, depth_blocks, kDepthStep);
    Rows rows{};
    for (size_t column = begin; column < end; column += tile_.columns) {
      tile.first_column = patches.group * columns_ + column;
      tile.columns = std::min(tile_.columns, end - column);
      tile.stride = round_up(tile.columns, kPanel);
      patches.first_k = 0;
      do {
        patches.depth = std::min(block_depth, depth_ - patches.first_k);
        if (column == begin || depth_blocks > 1) {
          rows = prepare(patches, column == begin ? input_sums : nullptr, scratch);
        }
        multiply(patches, rows, column, tile);
        patches.first_k += block_depth;
      } while (patches.first_k < depth_);
      floating_.finish(product_.output, tile);
    }
  }

  /// Gives null where the weights have no zero points.
  int32_t* clear_input_sums(const Patches& patches, std::byte* scratch) const {
    if (product_.output.weight_zeros == nullptr) return nullptr;
    auto* sums = array_at<int32_t>(scratch, input_sums_);
    std::fill_n(sums, patches.rows, 0);
    return sums;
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
    for (size_t row = 1; depth != patches.depth && row <= patches.rows; ++row) {
      std::memset(gathered + row * depth - kDepthStep, 0, kDepthStep);
    }
    gather_patches(product_, patches, gathered, depth * element);
    return {gathered, depth * element};
  }

  /// In elements.
  size_t panel_stride() const {
    return kPanel * (product_.integer ? round_up(depth_, kDepthStep) : depth_);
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
            .accumulate = patches.first_k != 0};
  }

  void multiply(const Patches& patches, const Rows& rows, size_t column,
                const SumTile& tile) const {
    if (product_.integer) {
      integer_.multiply(integer_gemm(patches, rows, column, tile));
    } else {
      floating_.gemm(
          {.a = reinterpret_cast<const float*>(rows.data),
           .a_stride = rows.stride / sizeof(float),
           .b = static_cast<const float*>(product_.weights) + first_weight(patches, column),
           .b_stride = kPanel,
           .panel_stride = panel_stride(),
           .c = static_cast<float*>(tile.sums),
           .c_stride = tile.stride,
           .rows = tile.rows,
           .panels = tile.stride / kPanel,
           .depth = patches.depth,
           .accumulate = patches.first_k != 0});
    }
  }

  const Product& product_;
  const FloatKernels& floating_;
  const IntegerGemmKernel& integer_;
  decltype(&add_row_sums) add_row_sums_;
  const GemmTile& tile_;
  /// The sizes of one group's matrix product.
  size_t rows_, columns_, depth_;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t sums_, input_scales_, input_zeros_, input_sums_, gathered_, packed_;
};

}  // namespace

void convolve(const Context& context, const Product& product) {
  if (kHasShortcuts && winograd_pays(*context.kernels, product)) {
    convolve_winograd(context, product);
  } else {
    Convolution(*context.kernels, product).run(context);
  }
}

uint64_t convolve_scratch(const KernelSet& kernels, const Product& product) {
  return std::max(Convolution(kernels, product).scratch_bytes(),
                  kHasShortcuts ? winograd_scratch(kernels, product) : 0);
}

}  // namespace rt::kernels
