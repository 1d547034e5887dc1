// A task is some rows and a range of columns. It quantizes the rows into its own scratch, then
// totals one tile of columns after another and hands each to the output stage.
#include "kernels/drivers/block_product.h"

#include <algorithm>
#include <array>

#include "kernels/drivers/tiling.h"
#include "kernels/float_kernels.h"
#include "kernels/integer_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/packed_blocks.h"
#include "kernels/packing.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {
namespace {

using namespace tiling;

/// The zero point of a block that is quantized symmetrically.
constexpr uint8_t kMiddle = 128;
constexpr size_t kMaxRows = 64;
constexpr size_t kMaxColumns = 64;
/// Packed rows share the work of preparing each panel, so a task takes many, as long as they fit
/// the second cache level twice over. It leaves some to other threads if it can keep the least.
constexpr size_t kLeastPackedRows = 32;
constexpr size_t kMaxPackedRows = 128;
constexpr size_t kMaxPackedBytes = size_t{192} * 1024;
/// A lone row takes so little time that narrow tiles would be felt.
constexpr size_t kLoneRowColumns = 1024;

/// Null if the set has none for this product.
const PackedBlockKernels* packed_kernels(const KernelSet& kernels, const BlockProduct& product) {
  const bool fits = product.quantize_input && product.matrix.block <= kMaxPackedBlock;
  return kHasFastPaths && fits ? kernels.integer->packed_blocks : nullptr;
}

/// Whether the stage would only copy the totals to the result.
bool only_copies(const OutputStage& stage) {
  const OutputStage plain;
  return stage.bias == nullptr && stage.residual == nullptr && stage.unary == plain.unary &&
         stage.min == plain.min && stage.max == plain.max && stage.result_type == plain.result_type;
}

class Multiplication {
 public:
  Multiplication(const KernelSet& kernels, const BlockProduct& product)
      : kernels_(kernels),
        product_(product),
        matrix_(product.matrix),
        headroom_(matrix_.bits == 4 ? 16 : matrix_.headroom),
        gemm_(kernels.integer->gemm[headroom_index(headroom_)]),
        packed_kernels_(packed_kernels(kernels, product)),
        depth_(round_up(matrix_.depth, kDepthStep)),
        blocks_(divide_up(depth_, matrix_.block)),
        tile_rows_(std::min({kMaxRows, gemm_.tile.rows - 1, product.rows})),
        tile_columns_(std::min(kMaxColumns, gemm_.tile.columns)) {
    if (packs()) {
      tile_rows_ = std::min(product.rows,
                            std::clamp(kMaxPackedBytes / depth_, kLeastPackedRows, kMaxPackedRows));
      if (product.rows == 1) tile_columns_ = kLoneRowColumns;
    }
    const uint64_t rows = tile_rows_;
    // The scratch must also be enough for a lone row.
    totals_ = plan_.add(std::max<uint64_t>(rows * tile_columns_, packs() ? kLoneRowColumns : 0) *
                        sizeof(float));
    if (!product.quantize_input) {
      unpacked_ = plan_.add(uint64_t{depth_} * kPanel * sizeof(float));
      return;
    }
    bytes_ = plan_.add((1 + rows) * depth_);
    scales_ = plan_.add(rows * blocks_ * sizeof(float));
    zeros_ = plan_.add(rows * blocks_ * sizeof(int32_t));
    zero_bytes_ = plan_.add(rows * blocks_);
    input_sums_ = plan_.add(blocks_ * sizeof(int32_t));
    if (packs()) {
      packed_ = plan_.add(packed_rows_bytes(rows, depth_, blocks_));
      unpacked_ = plan_.add(panel_room_bytes(depth_, blocks_));
      return;
    }
    unpacked_ = plan_.add(matrix_.bits == 4 ? uint64_t{depth_} * tile_columns_ : 0);
    weight_sums_ =
        plan_.add(uint64_t{blocks_} * (kernels.integer->blocks != nullptr ? tile_columns_ : 0) *
                  sizeof(int32_t));
    sums_ = plan_.add((1 + rows) * tile_columns_ * sizeof(int32_t));
    packed_ = plan_.add((1 + rows) * std::min(matrix_.block, gemm_.tile.depth) * gemm_.packed_size);
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  void run(const Context& context) const {
    const size_t rows = product_.rows;
    const size_t columns = product_.output.channels;
    Context team = context;
    team.threads = threads_for(uint64_t{rows} * columns * depth_, context.threads);

    // Tasks that share rows each quantize them, so columns are split only to even out the load.
    const bool for_each_thread = packs() && rows >= team.threads * kLeastPackedRows;
    const size_t parts = round_up(divide_up(rows, tile_rows_), for_each_thread ? team.threads : 1);
    const size_t task_rows = divide_up(rows, parts);
    const size_t row_parts = divide_up(rows, task_rows);
    const bool even = row_parts % team.threads == 0 || row_parts >= 8 * team.threads;
    const size_t task_columns = part_length(columns, even ? 1 : team.threads, kPanel);
    team.parallel_for(row_parts * divide_up(columns, task_columns),
                      [&](size_t index, std::byte* scratch) {
                        const size_t row = index % row_parts * task_rows;
                        const size_t column = index / row_parts * task_columns;
                        run_task(row, std::min(task_rows, rows - row), column,
                                 std::min(column + task_columns, columns), scratch);
                      });
  }

 private:
  bool packs() const { return kHasFastPaths && packed_kernels_ != nullptr; }

  void run_task(size_t first_row, size_t count, size_t begin, size_t end,
                std::byte* scratch) const {
    const float* input = product_.input + first_row * matrix_.depth;
    const BlockRows rows = product_.quantize_input ? quantize(input, count, scratch) : BlockRows{};
    const PackedBlockKernels* packed = packs() ? packed_kernels_ : nullptr;
    if (packed != nullptr) {
      packed->pack(rows, packed_product(count, begin, 0, {}, scratch));
      begin = multiply_into_result(*packed, first_row, count, begin, end, scratch);
    }
    SumTile tile{.sums = scratch + totals_, .first_row = first_row, .rows = count};
    for (size_t column = begin; column < end; column += tile_columns_) {
      tile.first_column = column;
      tile.columns = std::min(tile_columns_, end - column);
      tile.stride = round_up(tile.columns, kPanel);
      const BlockTotals totals{array_at<float>(scratch, totals_), tile.stride};
      if (packed != nullptr) {
        packed->multiply(packed_product(count, column, tile.stride, totals, scratch));
      } else {
        std::fill_n(totals.data, count * totals.stride, 0.0F);
        add_to_totals(input, rows, count, column / kPanel, totals, scratch);
      }
      kernels_.floating->finish(product_.output, tile);
    }
  }

  void add_to_totals(const float* input, const BlockRows& rows, size_t count, size_t first_panel,
                     BlockTotals totals, std::byte* scratch) const {
    const BlockKernels* fused = kernels_.integer->blocks;
    if (!product_.quantize_input) {
      multiply_floats(input, count, first_panel, totals, scratch);
    } else if (kHasFastPaths && fused != nullptr && fused->multiply != nullptr &&
               headroom_ >= fused->least_headroom) {
      multiply_by_panel(*fused, rows, first_panel, totals, scratch);
    } else {
      multiply_by_block(rows, first_panel, totals, scratch);
    }
  }

  BlockRows quantize(const float* input, size_t count, std::byte* scratch) const {
    auto* bytes = array_at<uint8_t>(scratch, bytes_);
    auto* scales = array_at<float>(scratch, scales_);
    auto* zeros = array_at<int32_t>(scratch, zeros_);
    const bool symmetric = matrix_.bits == 4;
    std::fill_n(bytes, depth_, uint8_t{1});
    const size_t whole = matrix_.depth / matrix_.block;
    const size_t tail = matrix_.depth % matrix_.block;
    // Without tails, the blocks of all rows make one run.
    const size_t together = tail == 0 ? count : 1;
    for (size_t row = 0; row < count; row += together) {
      uint8_t* own = bytes + (1 + row) * depth_;
      const BlockRun run{input + row * matrix_.depth,
                         own,
                         scales + row * blocks_,
                         zeros + row * blocks_,
                         together * whole,
                         matrix_.block,
                         symmetric};
      quantize_run(run, scratch);
      if (tail == 0) continue;
      BlockRun last = run.after(whole);
      last.count = 1;
      last.length = tail;
      quantize_run(last, scratch);
      std::fill(own + matrix_.depth, own + depth_, kMiddle);
    }
    const int32_t* sums = symmetric && count == 1 ? sum_blocks(bytes + depth_, scratch) : nullptr;
    return {bytes, count, blocks_, scales, zeros, sums};
  }

  /// The set's own kernel leaves the unusual blocks to the general ones.
  void quantize_run(BlockRun run, std::byte* scratch) const {
    const auto own = packs() ? packed_kernels_->quantize : nullptr;
    while (run.count != 0) {
      size_t count = own != nullptr ? own(run) : 0;
      if (count == 0) {
        count = own != nullptr ? 1 : run.count;
        if (run.symmetric) {
          quantize_symmetric(run, count);
        } else {
          quantize_to_range(run, count, array_at<uint8_t>(scratch, zero_bytes_));
        }
      }
      run = run.after(count);
    }
  }

  void quantize_to_range(const BlockRun& run, size_t count, uint8_t* zeros) const {
    kernels_.vector->dynamic_quantize({run.x, run.y, count, run.length, run.scales, zeros, false});
    std::copy_n(zeros, count, run.zeros);
  }

  void quantize_symmetric(const BlockRun& run, size_t count) const {
    const VectorKernels& vector = *kernels_.vector;
    for (size_t index = 0, k = 0; index < count; ++index, k += run.length) {
      float low = 0;
      float high = 0;
      vector.range(run.x + k, run.length, &low, &high);
      run.scales[index] = std::max(-low, high) / 127;
      run.zeros[index] = kMiddle;
      vector.quantize(run.x + k, run.y + k, run.length, {run.scales[index], kMiddle}, false);
    }
  }

  const int32_t* sum_blocks(const uint8_t* row, std::byte* scratch) const {
    auto* sums = array_at<int32_t>(scratch, input_sums_);
    for (size_t index = 0, k = 0; index < blocks_; ++index, k += matrix_.block) {
      const size_t count = std::min(matrix_.block, depth_ - k);
      sums[index] = kernels_.vector->reduce_bytes(Reduction::Sum, row + k, count) -
                    kMiddle * static_cast<int32_t>(count);
    }
    return sums;
  }

  PackedBlockProduct packed_product(size_t count, size_t first_column, size_t columns,
                                    BlockTotals totals, std::byte* scratch) const {
    return {.packed = scratch + packed_,
            .rows = count,
            .bits = matrix_.bits,
            .first = matrix_.panel(first_column / kPanel),
            .panels = columns / kPanel,
            .blocks = blocks_,
            .room = scratch + unpacked_,
            .totals = totals};
  }

  /// Takes the whole panels if they need no output stage, and gives the first column that is left.
  size_t multiply_into_result(const PackedBlockKernels& packed, size_t first_row, size_t count,
                              size_t begin, size_t end, std::byte* scratch) const {
    const OutputStage& stage = product_.output;
    if (!only_copies(stage)) return begin;
    const size_t columns = (end - begin) / kPanel * kPanel;
    const BlockTotals result{static_cast<float*>(stage.result) + first_row * stage.channels + begin,
                             stage.channels};
    packed.multiply(packed_product(count, begin, columns, result, scratch));
    return begin + columns;
  }

  using Panels = std::array<BlockPanel, kMaxColumns / kPanel>;

  /// A tile's panels with a byte for each weight. Four bits are unpacked to the scratch.
  Panels as_int8(size_t first_panel, size_t count, std::byte* scratch) const {
    Panels panels{};
    for (size_t i = 0; i < count; ++i) {
      panels[i] = matrix_.panel(first_panel + i);
      if (matrix_.bits != 4) continue;
      int8_t* room = array_at<int8_t>(scratch, unpacked_) + i * kPanel * depth_;
      kernels_.vector->unpack_nibbles(panels[i], room);
      panels[i].weights = room;
    }
    return panels;
  }

  void multiply_by_panel(const BlockKernels& fused, const BlockRows& rows, size_t first_panel,
                         BlockTotals totals, std::byte* scratch) const {
    const size_t count = totals.stride / kPanel;
    if (matrix_.bits == 4 && rows.count == 1) {
      for (size_t i = 0; i < count; ++i) {
        fused.multiply_nibbles(rows, matrix_.panel(first_panel + i), totals.data + i * kPanel);
      }
      return;
    }
    const Panels panels = as_int8(first_panel, count, scratch);
    fused.multiply(headroom_, rows, panels[0], count, array_at<int32_t>(scratch, weight_sums_),
                   totals);
  }

  void multiply_by_block(const BlockRows& rows, size_t first_panel, BlockTotals totals,
                         std::byte* scratch) const {
    const size_t count = totals.stride / kPanel;
    const Panels panels = as_int8(first_panel, count, scratch);
    auto* sums = array_at<int32_t>(scratch, sums_);
    for (size_t index = 0, first = 0; index < blocks_; ++index, first += matrix_.block) {
      const size_t end = std::min(first + matrix_.block, depth_);
      for (size_t k = first; k < end; k += gemm_.tile.depth) {
        IntegerGemm piece{.inputs = rows.bytes + k,
                          .input_stride = depth_,
                          .weights = static_cast<const int8_t*>(panels[0].weights) + k * kPanel,
                          .panel_stride = depth_ * kPanel,
                          .sums = sums,
                          .rows = 1 + rows.count,
                          .panels = count,
                          .depth = std::min(gemm_.tile.depth, end - k),
                          .accumulate = k != first};
        if (gemm_.pack != nullptr) {
          auto* packed = array_at<uint8_t>(scratch, packed_);
          gemm_.pack(piece.inputs, depth_, piece.rows, piece.depth, packed);
          piece.inputs = packed;
          piece.input_stride = piece.depth * gemm_.packed_size;
        }
        gemm_.multiply(piece);
      }
      for (size_t i = 0; i < count; ++i) {
        kernels_.vector->add_block(rows, panels[i], index, sums + i * kPanel,
                                   {totals.data + i * kPanel, totals.stride});
      }
    }
  }

  void multiply_floats(const float* input, size_t count, size_t first_panel, BlockTotals totals,
                       std::byte* scratch) const {
    auto* weights = array_at<float>(scratch, unpacked_);
    for (size_t n = 0; n < totals.stride; n += kPanel) {
      kernels_.vector->dequantize_nibbles(matrix_.panel(first_panel + n / kPanel), weights);
      kernels_.floating->gemm({.a = input,
                               .a_stride = matrix_.depth,
                               .b = weights,
                               .b_stride = kPanel,
                               .c = totals.data + n,
                               .c_stride = totals.stride,
                               .rows = count,
                               .panels = 1,
                               .depth = matrix_.depth});
    }
  }

  const KernelSet& kernels_;
  const BlockProduct& product_;
  const BlockMatrix& matrix_;
  int headroom_;
  const IntegerGemmKernel& gemm_;
  const PackedBlockKernels* packed_kernels_;
  /// The depth is padded.
  size_t depth_, blocks_;
  size_t tile_rows_, tile_columns_;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t totals_ = 0, unpacked_ = 0, bytes_ = 0, scales_ = 0, zeros_ = 0, zero_bytes_ = 0;
  size_t input_sums_ = 0, weight_sums_ = 0, sums_ = 0, packed_ = 0;
};

}  // namespace

BlockPanel BlockMatrix::panel(size_t index) const {
  const size_t padded = round_up(depth, kDepthStep);
  const size_t first_scale = index * kPanel * divide_up(depth, block);
  return {.weights = static_cast<const uint8_t*>(weights) + index * padded * (kPanel * bits / 8),
          .scales = scales + first_scale,
          .zeros = zeros != nullptr ? zeros + first_scale : nullptr,
          .depth = padded,
          .block = block};
}

void BlockMatrix::dequantize_row(size_t row, float* floats) const {
  const BlockPanel own = panel(row / kPanel);
  const size_t n = row % kPanel;
  const int8_t* bytes = static_cast<const int8_t*>(own.weights) + 4 * n;
  for (size_t k = 0, at = n; k < depth; at += kPanel) {
    const int zero = ((own.zeros != nullptr ? own.zeros[at] : 0) + 8) & 15;
    for (const size_t end = std::min(k + block, depth); k < end; ++k) {
      const int weight = bits == 4 ? (bytes[k / 8 * 4 * kPanel + k % 4] >> (k & 4) & 15) - zero
                                   : bytes[k / 4 * 4 * kPanel + k % 4];
      floats[k] = static_cast<float>(weight) * own.scales[at];
    }
  }
}

void multiply_blocks(const Context& context, const BlockProduct& product) {
  Multiplication(*context.kernels, product).run(context);
}

uint64_t multiply_blocks_scratch(const KernelSet& kernels, const BlockProduct& product) {
  return Multiplication(kernels, product).scratch_bytes();
}

}  // namespace rt::kernels
