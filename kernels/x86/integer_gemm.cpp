// Cuts a tile into the strips of strips.h. Without VNNI there is no exact dot product of int8, so
// the kernel follows the weights' headroom, and where they have none it widens both operands first.
#include <type_traits>

#include "kernels/generic/requantize.h"
#include "kernels/x86/products.h"
#include "kernels/x86/strips.h"
#include "kernels/x86/widening.h"

namespace rt::kernels::RT_ISA {
namespace {

constexpr size_t kTileRows = kWide && kVnni ? 102 : 66;
constexpr size_t kWidenedTileRows = 64;

/// Rows of sums in memory.
struct SumRows {
  int32_t* data;
  size_t stride;

  /// Writes the next rows.
  template <size_t kRows, size_t kVectors>
  RT_INLINE void write(const Vector (&sums)[kRows][kVectors]) {
    // A copy, which no store can change.
    const SumRows own = *this;
    data += kRows * stride;
    RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        store_vector(own.data + row * own.stride + i * kSumLanes, sums[row][i]);
      }
    }
  }
};

/// What the sums of a piece of weights start from: the total of these terms.
template <size_t kVectors>
struct Start {
  Vector columns[kVectors];
  /// One for each row, for a kernel that widens.
  const int32_t* rows;
  /// Null, or the sums so far.
  SumRows earlier;
};

/// Also moves all three on to the next rows.
template <class Kernel, size_t kRows, size_t kVectors, class Sink>
RT_INLINE void run_strip(Strip& strip, Start<kVectors>& start, Sink& sink) {
  Vector sums[kRows][kVectors];
  RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      sums[row][i] = start.columns[i];
      if constexpr (Kernel::kWidens) {
        sums[row][i] = RT_VECTOR(add_epi32)(sums[row][i], broadcast_four(start.rows + row));
      }
    }
  }
  if constexpr (Kernel::kWidens) start.rows += kRows;
  if (start.earlier.data != nullptr) {
    RT_UNROLL for (size_t row = 0; row < kRows; ++row, start.earlier.data += start.earlier.stride) {
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        sums[row][i] =
            RT_VECTOR(add_epi32)(sums[row][i], load_vector(start.earlier.data + i * kSumLanes));
      }
    }
  }
  Strip moving = strip;
  Kernel::add(moving, sums);
  if constexpr (kVnni) Kernel::add_rest(moving, sums);
  sink.write(sums);
  strip.prefetch = moving.prefetch;
  strip.inputs += kRows * strip.input_stride;
}

/// What whole strips leave over goes in powers of two.
template <class Kernel, size_t kRows, size_t kVectors, class Sink>
RT_INLINE void run_strips(Strip& strip, size_t rows, Start<kVectors>& start, Sink& sink) {
  for (; rows >= kRows; rows -= kRows) run_strip<Kernel, kRows>(strip, start, sink);
  // Each strip of this kernel widens the weights anew, and three heads often share their keys.
  if constexpr (std::is_same_v<Kernel, FewWords> && kRows == 4) {
    if (rows == 3) return run_strip<Kernel, 3>(strip, start, sink);
  }
  if constexpr (kRows > 1) {
    run_strips<Kernel, (kRows > 4 ? 4 : kRows > 2 ? 2 : 1)>(strip, rows, start, sink);
  }
}

/// Out of line, so that the vectors of `start` and `sink` stay in memory. Otherwise the compiler
/// saves and restores them around each strip.
template <class Kernel, size_t kVectors, class Sink>
[[gnu::noinline]] void run_rows(const Strip& first, size_t rows, Start<kVectors>& start,
                                Sink& sink) {
  Strip strip = first;
  run_strips<Kernel, Kernel::kMaxRows>(strip, rows, start, sink);
}

/// The product of a tile's rows with one group of columns after another. It takes the weights a
/// piece at a time, and each piece only once.
template <class Kernel>
class Multiplier {
 public:
  RT_INLINE explicit Multiplier(const IntegerGemm& gemm)
      : gemm_(gemm),
        strips_(divide_up(gemm.rows, Kernel::kMaxRows)),
        step_(16 * kPanel / strips_),
        piece_depth_(piece_depth_for(gemm.depth)) {
    if constexpr (Kernel::kWidens) find_row_terms(gemm, row_terms_);
  }

  /// Takes the columns from `panel` on. The sums wait in `room` between pieces, and end in `sink`.
  template <size_t kVectors, class Sink>
  RT_INLINE void run(size_t panel, Start<kVectors> start, SumRows room, Sink& sink) {
    for (size_t k = 0;; k += piece_depth_) {
      const Strip strip = piece(panel, k, start);
      if (k + strip.depth == gemm_.depth) return run_rows<Kernel>(strip, gemm_.rows, start, sink);
      SumRows moving = room;
      run_rows<Kernel>(strip, gemm_.rows, start, moving);
      start = {.earlier = room};
    }
  }

 private:
  /// The pieces are nearly equal, so that each has the time to prefetch all of the next.
  RT_INLINE static size_t piece_depth_for(size_t depth) {
    if (depth <= Kernel::kMaxDepth) return depth;
    return round_up(divide_up(depth, divide_up(depth, Kernel::kMaxDepth)), kDepthStep);
  }

  /// Gives the first strip of a piece, and completes its start.
  template <size_t kVectors>
  RT_INLINE Strip piece(size_t panel, size_t k, Start<kVectors>& start) {
    constexpr size_t kPanels = kPanelsOf<kVectors>;
    const int8_t* first = gemm_.weights + panel * gemm_.panel_stride;
    const bool last = gemm_.depth - k <= piece_depth_;
    const size_t depth = last ? gemm_.depth - k : piece_depth_;
    // All the strips of one piece together prefetch the next.
    size_t next = last ? kPanels * gemm_.panel_stride : (k + depth) * kPanel;
    // A lone strip of a lone panel reads one stream, and stays closer.
    if (!Kernel::kWidens && kPanels == 1 && strips_ == 1 && depth > 128) next = (k + 128) * kPanel;
    Strip strip{.inputs = gemm_.inputs + k * Kernel::kInputSize,
                .input_stride = gemm_.input_stride,
                .weights = first + k * kPanel,
                .panel_stride = gemm_.panel_stride,
                .depth = depth,
                .prefetch = reinterpret_cast<uintptr_t>(first) + next,
                .prefetch_step = step_,
                .prefetch_stride = gemm_.panel_stride};
    if constexpr (Kernel::kWidens) {
      static constexpr int32_t kNoTerms[kWidenedTileRows] = {};
      start.rows = k == 0 ? row_terms_ : kNoTerms;
      widen_strip(strip, wide_, start.columns);
    }
    return strip;
  }

  Vector wide_[Kernel::kWidens ? Kernel::kMaxPanels * kPanelVectors * Kernel::kMaxDepth / 2 : 1];
  int32_t row_terms_[Kernel::kWidens ? kWidenedTileRows : 1];
  const IntegerGemm gemm_;
  const size_t strips_, step_, piece_depth_;
};

template <class Kernel, size_t kPanels>
RT_INLINE void multiply_panels(Multiplier<Kernel>& multiplier, const IntegerGemm& gemm,
                               size_t panel) {
  for (; panel + kPanels <= gemm.panels; panel += kPanels) {
    SumRows sums{gemm.sums + panel * kPanel, gemm.panels * kPanel};
    const Start<kPanels * kPanelVectors> start{.earlier = gemm.accumulate ? sums : SumRows{}};
    multiplier.run(panel, start, sums, sums);
  }
  if constexpr (kPanels > 1) multiply_panels<Kernel, kPanels / 2>(multiplier, gemm, panel);
}

template <class Kernel>
void multiply(const IntegerGemm& gemm) {
  if (gemm.depth == 0) {
    if (!gemm.accumulate) __builtin_memset(gemm.sums, 0, gemm.rows * gemm.panels * kPanel * 4);
    return;
  }
  if constexpr (Kernel::kWidens) {
    if (gemm.rows <= FewWords::kMaxRows) return multiply<FewWords>(gemm);
  }
  Multiplier<Kernel> multiplier(gemm);
  multiply_panels<Kernel, Kernel::kMaxPanels>(multiplier, gemm, 0);
}

/// It takes a copy, which no store can change and which so stays in registers.
template <size_t kVectors>
[[gnu::noinline]] void write_all(const Epilogue<kVectors>& epilogue, SumRows sums, size_t rows) {
  Epilogue<kVectors>(epilogue).write_all(sums.data, sums.stride, rows);
}

/// Takes the columns from `column` on, as many vectors at a time as they reach into.
template <class Kernel, size_t kVectors>
RT_INLINE void fuse_columns(Multiplier<Kernel>& multiplier, const IntegerGemm& gemm,
                            const Requantizer& requantizer, const OutputStage& stage,
                            const SumTile& tile, size_t column) {
  for (; column + (kVectors - 1) * kSumLanes < tile.columns; column += kVectors * kSumLanes) {
    Epilogue<kVectors> epilogue(requantizer, stage, tile, column);
    Start<kVectors> start{};
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) start.columns[i] = epilogue.offsets[i].raw;
    SumRows room{gemm.sums, kPanelsOf<kVectors> * kPanel};
    if constexpr (Kernel::kWidens || kVnni) {
      multiplier.run(column / kPanel, start, room, epilogue);
    } else {
      // These kernels have no registers to spare, and after a strip of six sums the long chains of
      // the epilogue would hold up the next.
      multiplier.run(column / kPanel, start, room, room);
      write_all(epilogue, {gemm.sums, room.stride}, gemm.rows);
    }
  }
  if constexpr (kVectors > 1) {
    fuse_columns<Kernel, kVectors / 2>(multiplier, gemm, requantizer, stage, tile, column);
  }
}

template <class Kernel>
void multiply_fused(const IntegerGemm& gemm, const OutputStage& stage, const SumTile& tile) {
  if constexpr (Kernel::kWidens) {
    if (gemm.rows <= FewWords::kMaxRows) return multiply_fused<FewWords>(gemm, stage, tile);
  }
  Multiplier<Kernel> multiplier(gemm);
  fuse_columns<Kernel, Kernel::kMaxPanels * kPanelVectors>(multiplier, gemm, Requantizer(stage),
                                                           stage, tile, 0);
}

template <class Kernel>
constexpr IntegerGemmKernel kGemm{.tile = {.rows = Kernel::kWidens ? kWidenedTileRows : kTileRows,
                                           .row_step = Kernel::kMaxRows,
                                           .columns = 64,
                                           .depth = Kernel::kWidens ? 1536 : 4608},
                                  .multiply = multiply<Kernel>,
                                  .pack = Kernel::kWidens ? widen_inputs : nullptr,
                                  .packed_size = Kernel::kWidens ? sizeof(int16_t) : 0,
                                  .multiply_fused = multiply_fused<Kernel>,
                                  .fused_step = kHasMasks ? 1 : kLanes};

void add_row_sums(const uint8_t* inputs, size_t stride, size_t rows, size_t depth, int32_t* sums) {
  if (depth == 0) return;
  const size_t last = (depth - 1) / 16 * 16;
  const __m128i wanted =
      _mm_cmpgt_epi8(_mm_set1_epi8(static_cast<char>(depth - last)),
                     _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  for (size_t row = 0; row < rows; ++row, inputs += stride) {
    __m128i halves = _mm_sad_epu8(_mm_and_si128(load_128(inputs + last), wanted), __m128i{});
    for (size_t k = 0; k < last; k += 16) {
      halves = _mm_add_epi32(halves, _mm_sad_epu8(load_128(inputs + k), __m128i{}));
    }
    const __m128i total = _mm_add_epi32(halves, _mm_unpackhi_epi64(halves, halves));
    sums[row] = _mm_cvtsi128_si32(_mm_add_epi32(total, _mm_cvtsi32_si128(sums[row])));
  }
}

}  // namespace

extern const IntegerKernels kInteger {
#if defined(RT_VNNI)
  .gemm = {kGemm<ByteDots>, kGemm<ByteDots>, kGemm<ByteDots>, kGemm<ByteDots>},
#else
  .gemm = {kGemm<CrossedWords>, kGemm<WithHeadroom<4>>, kGemm<WithHeadroom<8>>,
           kGemm<WithHeadroom<16>>},
#endif
  .depthwise_tile = {.pixels = 28, .channels = 192}, .depthwise = integer_depthwise,
  .winograd = &kWinograd, .blocks = &kBlocks, .pairs = &kPairs, .add_row_sums = add_row_sums
};

}  // namespace rt::kernels::RT_ISA
