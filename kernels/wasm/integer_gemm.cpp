// Cuts a tile into the strips of strips.h, and gives each kind of host its table.
#include <type_traits>

#include "kernels/integer_kernels.h"
#include "kernels/wasm/depthwise.h"
#include "kernels/wasm/epilogue.h"
#include "kernels/wasm/strips.h"

namespace rt::kernels::RT_ISA {
namespace {

/// All rows go through this much of the depth before the next. It is a cache line of each.
constexpr size_t kPieceDepth = 64;

/// Gives the strips a copy of their weights in the form of Words.
void widen_weights(Strips& strips, v128_t* wide) {
  const size_t bytes = strips.steps * Words::kStepDepth * kPanel;
  v128_t* to = wide;
  for (size_t panel = 0; panel < strips.panels; ++panel) {
    const int8_t* from = strips.weights + panel * strips.panel_stride;
    for (const int8_t* end = from + bytes; from != end; from += 4 * kPanel, to += 8) {
      from = opaque(from);
      to = opaque(to);
      RT_UNROLL for (size_t i = 0; i < 4; ++i) {
        const v128_t both = wasm_v128_load(from + i * sizeof(v128_t));
        to[i] = wasm_i16x8_shr(wasm_i16x8_shl(both, 8), 8);
        to[i + 4] = wasm_i16x8_shr(both, 8);
      }
    }
  }
  strips.weights = reinterpret_cast<const int8_t*>(wide);
  strips.panel_stride = 2 * bytes;
}

template <class Kernel>
void multiply(const IntegerGemm& gemm) {
  constexpr bool kWidens = std::is_same_v<Kernel, Words>;
  const size_t width = gemm.panels * kPanel;
  if (width == 0) return;
  if (!gemm.accumulate) fill_with_zeros(gemm.sums, gemm.rows * width);
  // What a row of zeros gives is the error that the shift leaves in every row.
  const bool corrects = Kernel::kInputShift != 0 && !gemm.shifted;
  int32_t errors[kTileColumns];
  if (corrects) fill_with_zeros(errors, width);

  for (size_t k = 0; k < gemm.depth; k += kPieceDepth) {
    Strips strips{.inputs = gemm.inputs + k,
                  .input_stride = gemm.input_stride,
                  .weights = gemm.weights + k * kPanel,
                  .panel_stride = gemm.panel_stride,
                  .sums = gemm.sums,
                  .rows = gemm.rows,
                  .panels = gemm.panels,
                  .steps = divide_up(smaller(gemm.depth - k, kPieceDepth), Kernel::kStepDepth)};
    alignas(64) v128_t wide[kWidens ? kTileColumns * kPieceDepth / 8 : 1];
    if constexpr (kWidens) widen_weights(strips, wide);
    add_strips<Kernel>(strips);
    if (corrects) {
      static constexpr uint8_t kZeros[kPieceDepth] = {};
      strips.inputs = kZeros;
      strips.sums = errors;
      strips.rows = 1;
      add_strips<Kernel, 1>(strips);
    }
  }

  for (size_t row = 0; corrects && row < gemm.rows; ++row) {
    int32_t* sums = gemm.sums + row * width;
    for (size_t i = 0; i < width; i += kLanes) store(sums + i, load(sums + i) - load(errors + i));
  }
}

template <class Kernel>
void multiply_fused(const IntegerGemm& gemm, const OutputStage& stage, const SumTile& tile) {
  multiply_and_requantize(multiply<Kernel>, gemm, stage, tile);
}

template <class Kernel>
constexpr IntegerGemmKernel kGemm{
    .tile = {.rows = 66, .row_step = 2, .columns = kTileColumns, .depth = 1536},
    .multiply = multiply<Kernel>,
    .multiply_fused = multiply_fused<Kernel>,
    .fused_step = kPanel / 2,
    .input_shift = Kernel::kInputShift};

/// Takes a kernel for each headroom.
template <class None, class Four = None, class Eight = Four, class Sixteen = Eight>
constexpr IntegerKernels kTable{.gemm = {kGemm<None>, kGemm<Four>, kGemm<Eight>, kGemm<Sixteen>},
                                .depthwise_tile = {.pixels = 28, .channels = 96},
                                .depthwise = simd128::integer_depthwise,
                                .packed_depthwise = &kPackedDepthwise};

}  // namespace

extern const IntegerKernels kInteger = kTable<Words>;
#if defined(__wasm_relaxed_simd__)
// With any headroom, two neighbouring products fit an int16, whether the inputs are shifted or not.
extern const IntegerKernels kSmull = kTable<Words, DotsOfFour<128>>;
extern const IntegerKernels kMaddubs = kTable<Words, DotsOfFour<0>, DotsOfTwo<8>, DotsOfTwo<16>>;
extern const IntegerKernels kSdot = kTable<DotsOfFour<128>>;
extern const IntegerKernels kVnni = kTable<DotsOfFour<0>>;
#endif

}  // namespace rt::kernels::RT_ISA
