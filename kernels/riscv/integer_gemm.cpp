// The integer GEMM, and the table of integer kernels. strips.h has the method.
#include "kernels/riscv/epilogue.h"
#include "kernels/riscv/products.h"
#include "kernels/riscv/strips.h"

namespace rt::kernels::RT_ISA {
namespace {

constexpr GemmTile kTile{.rows = 96, .row_step = kStripRows, .columns = 128, .depth = 2304};

/// The product of all rows with one vector of columns, over a range of k.
struct Pass {
  const uint8_t* inputs;
  size_t input_stride;
  size_t rows, depth, vl;
  int32_t* sums;
  size_t sum_stride;
  /// Whether to start from `sums`, and not from the offsets or zero.
  bool accumulate;
  /// Both are null unless the epilogue is fused. Then `column` counts from the tile's first.
  const OutputStage* stage;
  const SumTile* tile;
  size_t column;
  /// Null if the sums are to be stored.
  const GroupEpilogue* epilogue;
};

template <size_t kHeight, class G, class Weights>
[[gnu::noinline]] void multiply_strips(G group, const Weights weights, const Pass& operands) {
  // Copies, because a store of uint8 might change anything for all that the compiler knows.
  const Pass pass = operands;
  const size_t vl = pass.vl;
  const size_t channel = pass.tile != nullptr ? pass.tile->first_column + pass.column : 0;
  const int32_t* offsets = pass.stage != nullptr ? pass.stage->offsets : nullptr;

  for_each_strip<kHeight>(
      pass.rows, [&]<size_t... kRow>(size_t first,
                                     std::index_sequence<kRow...> rows) RT_INLINE_LAMBDA {
        const uint8_t* inputs = pass.inputs + first * pass.input_stride;
        int32_t* stored = pass.sums + first * pass.sum_stride;
        const auto input = [&](size_t row, size_t k)
                               RT_INLINE_LAMBDA { return inputs[row * pass.input_stride + k]; };
        const auto sum = [&](auto... sums) RT_INLINE_LAMBDA {
          if (pass.accumulate) ((sums = G::load(stored + kRow * pass.sum_stride, vl)), ...);
          add_products(group, weights, input, pass.depth, vl, rows, sums...);
          if (pass.epilogue == nullptr) {
            (__riscv_vse32(stored + kRow * pass.sum_stride, sums, vl), ...);
            return;
          }
          const OutputStage& stage = *pass.stage;
          if (const int32_t* input_sums = pass.tile->input_sums; input_sums != nullptr) {
            const auto zeros = G::load(stage.weight_zeros + channel, vl);
            ((sums = __riscv_vnmsac(sums, input_sums[first + kRow], zeros, vl)), ...);
          }
          GroupEpilogue(*pass.epilogue)
              .write(group, static_cast<uint8_t*>(stage.result),
                     (pass.tile->first_row + first) * stage.channels + channel, channel, vl, rows,
                     sums...);
        };
        const auto start = load_or(group, offsets, channel, 0, vl);
        sum((static_cast<void>(kRow), start)...);
      });
}

/// Without an epilogue, `stage` and `tile` are null too.
void multiply_columns(const IntegerGemm& gemm, size_t columns, const OutputStage* stage,
                      const SumTile* tile, const GroupEpilogue* epilogue) {
  Pass pass{.input_stride = gemm.input_stride, .rows = gemm.rows, .stage = stage, .tile = tile};
  const bool few = gemm.rows <= kFewRows;
  for_each_group(columns, few ? kPanel : kTile.columns,
                 [&](auto group, size_t column, size_t vl) RT_INLINE_LAMBDA {
                   alignas(64) int16_t room[UnpackedWeights::kRoom];
                   const UnpackedWeights unpacked{room, round_up(vl, kPanel)};
                   const int8_t* weights = gemm.weights + column / kPanel * gemm.panel_stride;
                   const size_t most =
                       few ? gemm.depth : UnpackedWeights::most_depth(unpacked.pitch);
                   pass.vl = vl;
                   pass.column = column;
                   pass.sums = gemm.sums + (epilogue != nullptr ? 0 : column);
                   pass.sum_stride = epilogue != nullptr ? unpacked.pitch : columns;
                   size_t k = 0;
                   do {
                     pass.inputs = gemm.inputs + k;
                     pass.depth = smaller(most, gemm.depth - k);
                     pass.accumulate = k != 0 || (epilogue == nullptr && gemm.accumulate);
                     pass.epilogue = k + pass.depth == gemm.depth ? epilogue : nullptr;
                     if (few) {
                       multiply_strips<kFewRows>(group, PackedWeights{weights}, pass);
                     } else {
                       unpacked.unpack(weights + k * kPanel, gemm.panel_stride, pass.depth);
                       multiply_strips<kStripRows>(group, unpacked, pass);
                     }
                     k += pass.depth;
                   } while (k < gemm.depth);
                 });
}

void multiply(const IntegerGemm& gemm) {
  multiply_columns(gemm, gemm.panels * kPanel, nullptr, nullptr, nullptr);
}

void multiply_fused(const IntegerGemm& gemm, const OutputStage& stage, const SumTile& tile) {
  const GroupEpilogue epilogue(stage);
  multiply_columns(gemm, tile.columns, &stage, &tile, &epilogue);
}

void add_row_sums(const uint8_t* inputs, size_t stride, size_t rows, size_t depth, int32_t* sums) {
  for (size_t row = 0; row < rows; ++row, inputs += stride) {
    vint32m1_t sum = __riscv_vmv_s_x_i32m1(sums[row], 1);
    for_each_group(depth, SIZE_MAX, [&](auto group, size_t k, size_t vl) RT_INLINE_LAMBDA {
      sum = __riscv_vwredsum(group.load(inputs + k, vl), sum, vl);
    });
    sums[row] = __riscv_vmv_x(sum);
  }
}

constexpr IntegerGemmKernel kGemm{
    .tile = kTile, .multiply = multiply, .multiply_fused = multiply_fused, .fused_step = 1};

}  // namespace

extern const IntegerKernels kInteger{.gemm = {kGemm, kGemm, kGemm, kGemm},
                                     .depthwise_tile = {.pixels = 28, .channels = 96},
                                     .depthwise = multiply_depthwise,
                                     .blocks = &kBlocks,
                                     .packed_depthwise = &kPackedDepthwise,
                                     .add_row_sums = add_row_sums};

}  // namespace rt::kernels::RT_ISA
