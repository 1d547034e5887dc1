// The sums start from the offsets, and are requantized a panel at a time while they are in the
// first-level cache. That leaves room in the registers for all of a panel's terms.
#include "kernels/wasm/epilogue.h"

#include "kernels/generic/requantize.h"
#include "kernels/wasm/depthwise.h"
#include "kernels/wasm/strips.h"

namespace rt::kernels::RT_ISA {

void finish(const OutputStage& stage, const SumTile& tile);

namespace {

template <size_t kVectors>
RT_INLINE void write_vectors(const Requantizer& shared, const OutputStage& stage, PanelSums panel) {
  constexpr WholeVectors<kVectors> kWhole;
  // Copies, which no store can change.
  const Requantizer requantizer = shared;
  const size_t stride = stage.channels;
  const auto scales = load(stage.scales + panel.first_channel, kWhole);
  const auto bias = load_or(stage.bias, panel.first_channel, kWhole, 0.0F);
  for (; panel.rows > 0; --panel.rows, panel.sums += panel.stride, panel.result += stride) {
    panel.sums = opaque(panel.sums);
    const auto own = fma(to_float(load(panel.sums, kWhole)), scales, bias);
    Floats values[kPacked];
    RT_UNROLL for (size_t i = 0; i < kPacked; ++i) values[i] = own.parts[i % kVectors];
    store_first(panel.result, requantizer.quantize(values), kWhole);
  }
}

/// A PanelWriter's function.
[[gnu::noinline]] void write_panel(const void* context, const OutputStage& stage,
                                   const PanelSums& panel) {
  const auto& requantizer = *static_cast<const Requantizer*>(context);
  if (panel.channels == kPanel) return write_vectors<kPacked>(requantizer, stage, panel);
  write_vectors<kPacked / 2>(requantizer, stage, panel);
}

/// Gives each row the offsets of a panel, or of half of one.
void start_panel(const int32_t* offsets, size_t channels, int32_t* sums, size_t stride,
                 size_t rows) {
  Ints start[kPacked];
  RT_UNROLL for (size_t i = 0; i < kPacked; ++i) {
    start[i] = load_or<int32_t>(i * kLanes < channels ? offsets : nullptr, i * kLanes, kLanes, 0);
  }
  for (; rows > 0; --rows, sums += stride) {
    sums = opaque(sums);
    RT_UNROLL for (size_t i = 0; i < kPacked; ++i) store(sums + i * kLanes, start[i]);
  }
}

void multiply_packed_tile(const PackedTile& tile) {
  const Requantizer requantizer(*tile.stage);
  simd128::multiply_tile(tile, {write_panel, &requantizer});
}

PackedTile::Multiply find(const Window& window) {
  return simd128::takes_window(window) ? multiply_packed_tile : nullptr;
}

}  // namespace

void multiply_and_requantize(void (*multiply)(const IntegerGemm&), const IntegerGemm& gemm,
                             const OutputStage& stage, const SumTile& tile) {
  const Requantizer requantizer(stage);
  const bool simple =
      stage.scales != nullptr && stage.residual == nullptr && tile.input_sums == nullptr;
  for (size_t column = 0; column < tile.columns; column += kTileColumns) {
    SumTile part = tile;
    part.first_column += column;
    part.columns = smaller(tile.columns - column, kTileColumns);
    part.stride = round_up(part.columns, kPanel);
    IntegerGemm piece = gemm;
    piece.weights += column / kPanel * gemm.panel_stride;
    piece.panels = part.stride / kPanel;
    piece.accumulate = simple;
    for (size_t n = 0; simple && n < part.columns; n += kPanel) {
      start_panel(stage.offsets != nullptr ? stage.offsets + part.first_column + n : nullptr,
                  part.columns - n, gemm.sums + n, part.stride, gemm.rows);
    }
    multiply(piece);
    if (!simple) {
      part.sums = gemm.sums;
      finish(stage, part);
      continue;
    }
    auto* result = static_cast<uint8_t*>(stage.result) + tile.first_row * stage.channels;
    for (size_t n = 0; n < part.columns; n += kPanel) {
      write_panel(&requantizer, stage,
                  {.sums = gemm.sums + n,
                   .stride = part.stride,
                   .rows = gemm.rows,
                   .first_channel = part.first_column + n,
                   .channels = smaller(part.columns - n, kPanel),
                   .result = result + part.first_column + n});
    }
  }
}

extern constinit const PackedDepthwiseKernels kPackedDepthwise{.name = "packed-int16",
                                                               .layout = {.lines = 1},
                                                               .prepare = simd128::prepare_tile,
                                                               .pack = simd128::pack_tile,
                                                               .find = find};

}  // namespace rt::kernels::RT_ISA
