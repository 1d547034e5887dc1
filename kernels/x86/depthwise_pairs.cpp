// The PairKernels of the x86 sets.
#include "kernels/depthwise_kernels.h"
#include "kernels/x86/products.h"

namespace rt::kernels::avx2 {
extern const PairKernels kPairs;  // NOLINT(*-redundant-declaration): only where RT_ISA is avx2
}

namespace rt::kernels::RT_ISA {
namespace {

#if defined(__AVX512BW__)
RT_INLINE Vector widen(const int8_t* from) { return _mm512_cvtepi8_epi32(load_128(from)); }
RT_INLINE Vector pair_bytes(const uint8_t* upper, const uint8_t* lower) {
  return _mm512_cvtepu8_epi32(load_128(upper)) |
         _mm512_slli_epi32(_mm512_cvtepu8_epi32(load_128(lower)), 16);
}
#else
RT_INLINE Vector widen(const int8_t* from) { return _mm256_cvtepi8_epi32(_mm_loadu_si64(from)); }
/// Loads that broadcast cost no arithmetic, and leave nothing to cross between the halves.
RT_INLINE Vector pair_bytes(const uint8_t* upper, const uint8_t* lower) {
  const Vector both = _mm256_blend_epi32(_mm256_broadcastq_epi64(_mm_loadu_si64(upper)),
                                         _mm256_broadcastq_epi64(_mm_loadu_si64(lower)), 0xCC);
  return _mm256_shuffle_epi8(
      both, _mm256_setr_epi8(0, -1, 8, -1, 1, -1, 9, -1, 2, -1, 10, -1, 3, -1, 11, -1, 4, -1, 12,
                             -1, 5, -1, 13, -1, 6, -1, 14, -1, 7, -1, 15, -1));
}
#endif

void pair_inputs(SpacedRuns upper, SpacedRuns lower, size_t runs, size_t length, Pair* to) {
  for (size_t run = 0; run < runs; ++run, to += length) {
    const uint8_t* first = upper.data + run * upper.step;
    const uint8_t* second = lower.data + run * lower.step;
    const auto pair = [&](size_t i) { store_vector(to + i, pair_bytes(first + i, second + i)); };
    size_t i = 0;
    for (; i + 4 * kSumLanes <= length; i += 4 * kSumLanes) {
      RT_UNROLL for (size_t part = 0; part < 4; ++part) pair(i + part * kSumLanes);
    }
    for (; i + kSumLanes <= length; i += kSumLanes) pair(i);
    if (i < length) pair(length - kSumLanes);
  }
}

void pair_weights(const int8_t* upper, const int8_t* lower, size_t panels, size_t panel_stride,
                  const int32_t* zeros, Pair* to) {
  for (size_t panel = 0; panel < panels; ++panel) {
    RT_UNROLL for (size_t lane = 0; lane < kPanel; lane += kSumLanes) {
      const size_t channel = panel * kPanel + lane;
      const auto weights = [&](const int8_t* tap) {
        if (tap == nullptr) return Vector{};
        return RT_VECTOR(sub_epi32)(widen(tap + panel * panel_stride + lane),
                                    load_vector(zeros + channel));
      };
      store_vector(to + channel, (weights(upper) & RT_VECTOR(set1_epi32)(0xFFFF)) |
                                     RT_VECTOR(slli_epi32)(weights(lower), 16));
    }
  }
}

template <size_t kTaps, size_t kStride, size_t kBlock>
RT_INLINE void add_line(Vector (&sums)[kBlock], const Vector (&weights)[kTaps], const Pair* inputs,
                        size_t step) {
  RT_UNROLL for (size_t column = 0; column < (kBlock - 1) * kStride + kTaps; ++column) {
    const Vector x = pinned(load_vector(inputs));
    inputs += step;
    // Else the compiler keeps an offset for each column, on the stack.
    asm("" : "+r"(inputs));
    RT_UNROLL for (size_t tap = 0; tap < kTaps; ++tap) {
      if (column < tap || (column - tap) % kStride != 0) continue;
      if (const size_t i = (column - tap) / kStride; i < kBlock) {
        sums[i] = dot_words(sums[i], x, weights[tap]);
      }
    }
  }
}

template <size_t kTaps, size_t kStride, size_t kBlock>
void multiply_blocks(const PairedLine& operands) {
  // A copy, which no store can change.
  const PairedLine run = operands;
  for (size_t next = 0; next < run.channels; next += kSumLanes) {
    const size_t channel = next + kSumLanes <= run.channels ? next : run.channels - kSumLanes;
    // A line of padding gives every pixel the same.
    Vector start = load_vector(run.start + channel);
    for (size_t line = 0; line < run.lines; ++line) {
      if (run.inputs[line] != nullptr) continue;
      RT_UNROLL for (size_t tap = 0; tap < kTaps; ++tap) {
        start = dot_words(start, broadcast_four(&run.padding),
                          load_vector(run.weights + (line * kTaps + tap) * run.stride + channel));
      }
    }
    int32_t* to = run.sums + channel;
    for (size_t pixel = 0; pixel < run.pixels; pixel += kBlock) {
      Vector sums[kBlock];
      RT_UNROLL for (Vector& sum : sums) sum = start;
      const Pair* taps = run.weights + channel;
      for (size_t line = 0; line < run.lines; ++line, taps += kTaps * run.stride) {
        if (run.inputs[line] == nullptr) continue;
        Vector weights[kTaps];
        RT_UNROLL for (size_t i = 0; i < kTaps; ++i) weights[i] =
            load_vector(taps + i * run.stride);
        add_line<kTaps, kStride>(sums, weights,
                                 run.inputs[line] + pixel * kStride * run.channels + channel,
                                 run.channels);
      }
      RT_UNROLL for (const Vector& sum : sums) {
        store_vector(to, sum);
        to += run.sum_stride;
        asm("" : "+r"(to));
      }
    }
  }
}

template <size_t kTaps, size_t kStride>
struct Line {
  static void multiply(const PairedLine& run) { multiply_from<3>(run); }

  /// Takes as few blocks as can be, and then the smallest that do.
  template <size_t kBlock>
  static void multiply_from(const PairedLine& run) {
    if constexpr (kBlock < kBlockPixels) {
      const size_t blocks = divide_up(run.pixels, kBlockPixels);
      if (run.pixels > kBlock * blocks) return multiply_from<kBlock + 1>(run);
    }
    multiply_blocks<kTaps, kStride, kBlock>(run);
  }
};

#if defined(__AVX512BW__) && defined(RT_VNNI)
constexpr auto kFindQuads = find_quad_lines;
#else
constexpr std::nullptr_t kFindQuads = nullptr;
#endif

}  // namespace

extern const PairKernels kPairs{.least_channels = kSumLanes,
                                .find = find_for_window<Line>,
                                .pair_inputs = pair_inputs,
                                .pair_weights = pair_weights,
                                .narrower = kWide ? &avx2::kPairs : nullptr,
                                .find_quads = kFindQuads};

}  // namespace rt::kernels::RT_ISA
