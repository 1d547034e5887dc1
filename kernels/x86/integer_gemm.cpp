// Cuts a tile into the strips of strips.h. Without VNNI there is no exact dot product of bytes, so
// the kernel follows the weights' headroom, and where they have none it widens both operands first.
#include "kernels/x86/products.h"
#include "kernels/x86/requantize.h"
#include "kernels/x86/strips.h"
#include "kernels/x86/widening.h"

namespace rt::kernels::RT_ISA {
namespace {

constexpr size_t kTileRows = 66;
constexpr size_t kWidenedTileRows = 64;

/// Rows of sums in memory.
struct SumRows {
  int32_t* data;
  size_t stride;

  /// Writes the next rows.
  template <size_t kRows, size_t kVectors>
  RT_INLINE void write(const Vector (&sums)[kRows][kVectors]) {
    RT_UNROLL for (size_t row = 0; row < kRows; ++row, data += stride) {
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) store(data + i * kSumLanes, sums[row][i]);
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
        sums[row][i] = RT_VECTOR(add_epi32)(sums[row][i], load(start.earlier.data + i * kSumLanes));
      }
    }
  }
  Strip moving = strip;
  Kernel::add(moving, sums);
  sink.write(sums);
  strip.prefetch = moving.prefetch;
  strip.inputs += kRows * strip.input_stride;
}

/// What whole strips leave over goes in powers of two.
template <class Kernel, size_t kRows, size_t kVectors, class Sink>
RT_INLINE void run_strips(Strip& strip, size_t rows, Start<kVectors>& start, Sink& sink) {
  for (; rows >= kRows; rows -= kRows) run_strip<Kernel, kRows>(strip, start, sink);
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

template <class Kernel>
size_t count_strips(size_t rows) {
  return divide_up(rows, Kernel::kMaxRows);
}

/// The product of a tile's rows with one group of columns after another. It takes the weights a
/// piece at a time, and each piece only once.
template <class Kernel>
class Multiplier {
 public:
  RT_INLINE explicit Multiplier(const IntegerGemm& gemm)
      : gemm_(gemm), strips_(count_strips<Kernel>(gemm.rows)), step_(16 * kPanel / strips_) {
    if constexpr (Kernel::kWidens) find_row_terms(gemm, row_terms_);
  }

  /// Takes the columns from `panel` on. The sums wait in `room` between pieces, and end in `sink`.
  template <size_t kVectors, class Sink>
  RT_INLINE void run(size_t panel, Start<kVectors> start, SumRows room, Sink& sink) {
    for (size_t k = 0;; k += Kernel::kMaxDepth) {
      const Strip strip = piece(panel, k, start);
      if (k + strip.depth == gemm_.depth) return run_rows<Kernel>(strip, gemm_.rows, start, sink);
      SumRows moving = room;
      run_rows<Kernel>(strip, gemm_.rows, start, moving);
      start = {.earlier = room};
    }
  }

 private:
  /// Gives the first strip of a piece, and completes its start.
  template <size_t kVectors>
  RT_INLINE Strip piece(size_t panel, size_t k, Start<kVectors>& start) {
    constexpr size_t kPanels = kPanelsOf<kVectors>;
    const int8_t* first = gemm_.weights + panel * gemm_.panel_stride;
    const bool last = gemm_.depth - k <= Kernel::kMaxDepth;
    const size_t depth = last ? gemm_.depth - k : Kernel::kMaxDepth;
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
  const size_t strips_, step_;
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

#if defined(__AVX512BW__)
template <class Kernel>
constexpr auto kToBytes = nullptr;
#else
template <size_t kVectors, class Kernel>
RT_INLINE void finish_panel(Multiplier<Kernel>& multiplier, const IntegerGemm& gemm,
                            Requantizer& requantizer, const int32_t* offsets, size_t column) {
  Start<kVectors> start{};
  for (size_t i = 0; offsets != nullptr && i < kVectors; ++i) {
    start.columns[i] = load(offsets + column + i * kSumLanes);
  }
  requantizer.start<kVectors>(column);
  SumRows room{gemm.sums, kPanel};
  if constexpr (Kernel::kWidens) {
    multiplier.run(column / kPanel, start, room, requantizer);
  } else {
    // After a strip of six sums, the long chains of the requantizer would hold up the next.
    multiplier.run(column / kPanel, start, room, room);
    requantizer.write_all<kVectors>(gemm.sums, gemm.rows);
  }
}

template <class Kernel>
void multiply_to_bytes(const IntegerGemm& gemm, const ByteResult& bytes) {
  if constexpr (Kernel::kWidens) {
    if (gemm.rows <= FewWords::kMaxRows) return multiply_to_bytes<FewWords>(gemm, bytes);
  }
  Multiplier<Kernel> multiplier(gemm);
  Requantizer requantizer(bytes);
  size_t column = 0;
  for (; column + kPanel <= bytes.columns; column += kPanel) {
    finish_panel<2>(multiplier, gemm, requantizer, bytes.offsets, column);
  }
  if (column < bytes.columns) finish_panel<1>(multiplier, gemm, requantizer, bytes.offsets, column);
}

template <class Kernel>
constexpr auto kToBytes = multiply_to_bytes<Kernel>;
#endif

template <class Kernel>
constexpr IntegerGemmKernel kGemm{
    .tile = {.rows = kTileRows, .row_step = Kernel::kMaxRows, .columns = 64, .depth = 4608},
    .multiply = multiply<Kernel>,
    .multiply_to_bytes = kToBytes<Kernel>};

#if !defined(RT_VNNI)
constexpr IntegerGemmKernel kWidenedGemm{.tile = {.rows = kWidenedTileRows,
                                                  .row_step = CrossedWords::kMaxRows,
                                                  .columns = 64,
                                                  .depth = 1536},
                                         .multiply = multiply<CrossedWords>,
                                         .pack = widen_inputs,
                                         .packed_size = sizeof(int16_t),
                                         .multiply_to_bytes = kToBytes<CrossedWords>};
#endif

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

void multiply_words(const WordGemm& gemm) {
  const size_t panel_bytes = gemm.depth * kPanel * sizeof(int16_t);
  Strip strip{.inputs = reinterpret_cast<const uint8_t*>(gemm.inputs),
              .input_stride = gemm.input_stride * sizeof(int16_t),
              .weights = reinterpret_cast<const int8_t*>(gemm.weights),
              .panel_stride = panel_bytes,
              .depth = gemm.depth,
              .prefetch = reinterpret_cast<uintptr_t>(gemm.weights) + gemm.panels * panel_bytes,
              .prefetch_step = 16 * kPanel * sizeof(int16_t) / count_strips<Words>(gemm.rows),
              .prefetch_stride = panel_bytes};
  SumRows sums{gemm.sums, gemm.panels * kPanel};
  const SumRows earlier = gemm.accumulate ? sums : SumRows{};
  if (Words::kMaxPanels == 1 || gemm.panels == 1) {
    Start<kPanelVectors> start{.earlier = earlier};
    run_rows<Words>(strip, gemm.rows, start, sums);
  } else {
    Start<Words::kMaxPanels * kPanelVectors> start{.earlier = earlier};
    run_rows<Words>(strip, gemm.rows, start, sums);
  }
}

extern const IntegerKernels kInteger {
#if defined(RT_VNNI)
  .gemm = {kGemm<Bytes>, kGemm<Bytes>, kGemm<Bytes>, kGemm<Bytes>},
#else
  .gemm = {kWidenedGemm, kGemm<WithHeadroom<4>>, kGemm<WithHeadroom<8>>, kGemm<WithHeadroom<16>>},
#endif
  .depthwise_tile = {.pixels = 28, .channels = 192}, .depthwise = integer_depthwise,
  .winograd = &kWinograd, .blocks = &kBlocks, .pairs = &kPairs, .add_row_sums = add_row_sums
};

}  // namespace rt::kernels::RT_ISA
