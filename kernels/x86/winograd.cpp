// The kernels of kernels/drivers/winograd.cpp.
#include "kernels/generic/winograd.h"

#include "kernels/x86/costs.h"
#include "kernels/x86/products.h"

namespace rt::kernels::RT_ISA {
namespace {

// Unsigned, so that the arithmetic wraps around.
using Words = uint16_t __attribute__((vector_size(sizeof(Vector))));
using Sums = uint32_t __attribute__((vector_size(sizeof(Vector))));

// A panel's weights for a step of the product are two vectors, so that each input is loaded once
// for two dot products.
#if defined(__AVX512BW__)
/// A vector has four channels of eight columns, and so two sums for each column.
constexpr size_t kStepChannels = 4;

RT_INLINE Vector widen_inputs(const uint8_t* from) { return _mm512_cvtepu8_epi16(load_256(from)); }
RT_INLINE Vector widen_weights(const int8_t* block, size_t part) {
  return _mm512_cvtepi8_epi16(load_256(block + part * sizeof(__m256i)));
}
RT_INLINE Vector broadcast_step(const int16_t* from) {
  int64_t words = 0;
  __builtin_memcpy(&words, from, sizeof(words));
  return _mm512_set1_epi64(words);
}
RT_INLINE void store_panel(Sums* to, const Vector (&sums)[2]) {
  const Vector even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  const Vector odd = _mm512_setr_epi32(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
  store_vector(to, _mm512_add_epi32(_mm512_permutex2var_epi32(sums[0], even, sums[1]),
                                    _mm512_permutex2var_epi32(sums[0], odd, sums[1])));
}
#else
/// A vector has the even or the odd two of four channels, for eight columns.
constexpr size_t kStepChannels = 2;

RT_INLINE Vector widen_inputs(const uint8_t* from) { return load_even_then_odd(from); }
RT_INLINE Vector widen_weights(const int8_t* block, size_t part) {
  const Vector bytes = load_vector(block + part % 2 * sizeof(Vector));
  return part < 2 ? even_words(bytes) : odd_words(bytes);
}
RT_INLINE Vector broadcast_step(const int16_t* from) { return broadcast_four(from); }
RT_INLINE void store_panel(Sums* to, const Vector (&sums)[2]) {
  store_vector(to, sums[0]);
  store_vector(to + 1, sums[1]);
}
#endif

RT_INLINE Words load_inputs(const uint8_t* from) {
  return reinterpret_cast<Words>(widen_inputs(from));
}

/// No weight grows by more than 7 times.
RT_INLINE Words weights_to_point(const Words (&w)[3], size_t point) {
  if (point == 0 || point == 5) {
    // Hidden from the compiler, which would take three instructions for one multiplication.
    Words six = Words{} + 6;
    asm("" : "+v"(six));
    return w[point == 0 ? 0 : 2] * six;
  }
  const Words even = w[0] + (point < 3 ? w[2] : w[2] << 2);
  const Words odd = point < 3 ? w[1] : w[1] + w[1];
  return point % 2 == 1 ? even + odd : even - odd;
}

/// Four channels of a panel's weights for one point. The weights are [channels / 4][6] of these.
constexpr size_t kBlock = 4 * kPanel;

template <size_t kRow>
void transform_weights(const int8_t* weights, size_t tap_stride, size_t channels, int16_t* to) {
  for (size_t channel = 0; channel < channels; channel += 4, weights += kBlock, to += 6 * kBlock) {
    RT_UNROLL for (size_t part = 0; part < kBlock / kWordLanes; ++part) {
      Words half_done[3];
      RT_UNROLL for (size_t column = 0; column < 3; ++column) {
        Words taps[3];
        RT_UNROLL for (size_t row = 0; row < 3; ++row) {
          const int8_t* block = weights + (row * 3 + column) * tap_stride;
          taps[row] = reinterpret_cast<Words>(widen_weights(block, part));
        }
        half_done[column] = weights_to_point(taps, kRow);
      }
      RT_UNROLL for (size_t point = 0; point < 6; ++point) {
        store_vector(to + point * kBlock + part * kWordLanes,
                     reinterpret_cast<Vector>(weights_to_point(half_done, point)));
      }
    }
  }
}

/// Adds the products of 16 channels of one point to the sums of a strip.
struct Plain {
  static constexpr size_t kMaxTiles = kWide ? 8 : 6;
  static constexpr bool kHasTerms = false;

  template <size_t kTiles>
  RT_INLINE static void add(const int16_t* inputs, const int16_t* weights,
                            Vector (&sums)[kTiles][2]) {
    RT_UNROLL for (size_t i = 0; i < kDepthStep; i += kStepChannels) {
      const int16_t* step = weights + i / 4 * 6 * kBlock + i % 4 * kPanel;
      const Vector left = pinned(load_vector(step));
      const Vector right = pinned(load_vector(step + kWordLanes));
      RT_UNROLL for (size_t tile = 0; tile < kTiles; ++tile) {
        const Vector x = pinned(broadcast_step(inputs + tile * kChunk + i));
        sums[tile][0] = dot_words(sums[tile][0], x, left);
        sums[tile][1] = dot_words(sums[tile][1], x, right);
      }
    }
  }
};

#if defined(__AVX512BW__) && defined(RT_VNNI)
/// For a core with four vector ports, of which two multiply. It gives the other two work by
/// crossing the first four channels of each 16 with the next four, as CrossedWords in widening.h
/// does, which saves a quarter of the dot products. An input is at most 68·255 and a weight at most
/// 49·128 in magnitude, so their sum fits an int16.
struct Crossed {
  static constexpr size_t kMaxTiles = 8;
  static constexpr bool kHasTerms = true;

  template <size_t kTiles>
  RT_INLINE static void add(const int16_t* inputs, const int16_t* weights,
                            Vector (&sums)[kTiles][2]) {
    Vector w[4][2];
    RT_UNROLL for (size_t block = 0; block < 4; ++block) {
      RT_UNROLL for (size_t i = 0; i < 2; ++i) {
        w[block][i] = pinned(load_vector(weights + block * 6 * kBlock + i * kWordLanes));
      }
    }
    RT_UNROLL for (size_t tile = 0; tile < kTiles; ++tile, inputs += kChunk) {
      Vector x[4];
      RT_UNROLL for (size_t block = 0; block < 4; ++block) {
        x[block] = pinned(broadcast_step(inputs + 4 * block));
      }
      RT_UNROLL for (size_t i = 0; i < 2; ++i) {
        Vector& sum = sums[tile][i];
        sum = dot_words(sum, _mm512_add_epi16(x[0], w[1][i]), _mm512_add_epi16(x[1], w[0][i]));
        sum = dot_words(dot_words(sum, x[2], w[2][i]), x[3], w[3][i]);
      }
    }
  }

  /// Gives the products of the crossed weights with each other, negated.
  RT_INLINE static void find_weight_terms(const WinogradRow& row, Vector (&terms)[6][2]) {
    Vector sums[12] = {};
    for (size_t k = 0; k < row.channels; k += kDepthStep) {
      const int16_t* weights = row.weights + k * 6 * kPanel;
      RT_UNROLL for (size_t i = 0; i < 12; ++i, weights += kWordLanes) {
        sums[i] = dot_words(sums[i], load_vector(weights), load_vector(weights + 6 * kBlock));
      }
    }
    RT_UNROLL for (size_t i = 0; i < 12; ++i) {
      terms[i / 2][i % 2] = _mm512_sub_epi32(Vector{}, sums[i]);
    }
  }

  /// Also gives the products of the crossed inputs with each other, four points at a time.
  static void transform_inputs_with_terms(const uint8_t* const* pixels, size_t channels,
                                          int16_t* to, const WinogradLayout& shared,
                                          int32_t* terms) {
    transform_inputs<load_inputs>(pixels, channels, to, shared, terms);
    const WinogradLayout layout = shared;
    Vector sums[9] = {};
    for (size_t k = 0; k < channels; k += kChunk, to += layout.height * kChunk) {
      const __mmask8 wanted = channels - k < kChunk ? 0x33 : 0xFF;
      RT_UNROLL for (size_t group = 0; group < 9; ++group) {
        const auto point = [&](size_t i) RT_INLINE_LAMBDA {
          i += 4 * group;
          return load_vector(to + i / 6 * layout.row_stride + i % 6 * layout.point_stride);
        };
        const Vector even = _mm512_shuffle_i32x4(point(0), point(2), 0x88);
        const Vector odd = _mm512_shuffle_i32x4(point(1), point(3), 0x88);
        sums[group] = dot_words(sums[group], _mm512_maskz_unpacklo_epi64(wanted, even, odd),
                                _mm512_unpackhi_epi64(even, odd));
      }
    }
    RT_UNROLL for (size_t group = 0; group < 9; ++group) {
      const __m256i halves =
          _mm512_cvtepi64_epi32(_mm512_add_epi32(sums[group], _mm512_srli_epi64(sums[group], 32)));
      const __m256i sorted = _mm256_permute4x64_epi64(halves, 0xD8);
      _mm_storeu_si128(
          reinterpret_cast<__m128i*>(terms + 4 * group),
          _mm_add_epi32(_mm256_castsi256_si128(sorted), _mm256_extracti128_si256(sorted, 1)));
    }
  }
};
#endif

/// What the strips of a row share.
template <class Kernel>
struct Strips {
  /// What each point's sums start from, if the kernel has terms.
  Vector weight_terms[6][2];
  /// Of the latest strip.
  Sums sums[Kernel::kMaxTiles][6][kPanelVectors];
  /// Moves on by `prefetch_step` for every 16 channels of a point.
  uintptr_t prefetch;
  size_t prefetch_step;
};

/// Multiplies a strip of up to `kTiles` tiles with each of the six points' weights.
template <class Kernel, size_t kTiles>
RT_INLINE void multiply_strip(const WinogradRow& row, const int16_t* inputs, size_t tiles,
                              Strips<Kernel>& strips) {
  if constexpr (kTiles > 1) {
    if (tiles < kTiles) return multiply_strip<Kernel, kTiles - 1>(row, inputs, tiles, strips);
  }
  const WinogradLayout layout = row.layout;
  for (size_t point = 0; point < 6; ++point, inputs += layout.point_stride) {
    Vector sums[kTiles][2];
    RT_UNROLL for (size_t i = 0; i < 2 * kTiles; ++i) {
      sums[i / 2][i % 2] = Kernel::kHasTerms ? strips.weight_terms[point][i % 2] : Vector{};
    }
    const int16_t* weights = row.weights + point * kBlock;
    const int16_t* from = inputs;
    const int16_t* next = inputs + layout.point_stride;
    const int16_t* end = weights + row.channels * 6 * kPanel;
    // The steps go to the second half of a chunk and to the next chunk by turns.
    size_t step = kDepthStep;
    do {
      RT_UNROLL for (size_t line = 0; line < (kTiles + 1) / 2; ++line) {
        __builtin_prefetch(next + line * kChunk);
      }
      __builtin_prefetch(reinterpret_cast<const void*>(strips.prefetch), 0, 2);
      Kernel::add(from, weights, sums);
      strips.prefetch += strips.prefetch_step;
      next += layout.height * kDepthStep;
      from += step;
      step = layout.height * kChunk - step;
      weights += kDepthStep * 6 * kPanel;
    } while (weights < end);
    RT_UNROLL for (size_t tile = 0; tile < kTiles; ++tile) {
      store_panel(strips.sums[tile][point], sums[tile]);
    }
  }
}

/// Each strip takes all six points, so that their weights stay in the L1 cache.
template <class Kernel>
void multiply(const WinogradRow& operands) {
  const WinogradRow row = operands;
  const size_t steps = divide_up(row.tiles, row.layout.height) * 6 * row.channels / kDepthStep;
  Strips<Kernel> strips;
  strips.prefetch = row.prefetch;
  strips.prefetch_step = divide_up(row.prefetch_bytes, steps);
  if constexpr (Kernel::kHasTerms) Kernel::find_weight_terms(row, strips.weight_terms);
  const int16_t* inputs = row.inputs;
  int32_t* to = row.sums;
  for (size_t first = 0; first < row.tiles; first += row.layout.height) {
    const size_t tiles = smaller(row.layout.height, row.tiles - first);
    multiply_strip<Kernel, Kernel::kMaxTiles>(row, inputs, tiles, strips);
    inputs += 6 * row.layout.point_stride;
    for (size_t tile = 0; tile < tiles; ++tile, to += 4 * kPanel) {
      RT_UNROLL for (size_t part = 0; part < kPanelVectors; ++part) {
        Sums points[6];
        Sums sums[4];
        RT_UNROLL for (size_t i = 0; i < 6; ++i) points[i] = strips.sums[tile][i][part];
        if (Kernel::kHasTerms && !row.accumulate) {
          const int32_t* terms = row.input_terms + (first + tile) * 36;
          RT_UNROLL for (size_t i = 0; i < 6; ++i) points[i] -= static_cast<uint32_t>(terms[i]);
        }
        points_to_sums(points, sums);
        RT_UNROLL for (size_t i = 0; i < 4; ++i) {
          int32_t* at = to + i * kPanel + part * kSumLanes;
          if (row.accumulate) sums[i] += reinterpret_cast<Sums>(load_vector(at));
          store_vector(at, reinterpret_cast<Vector>(sums[i]));
        }
      }
    }
  }
}

void transform_sums(const int32_t* from, size_t row_stride, size_t tiles, size_t width,
                    int32_t* to) {
  const Vector inverse_of_nine = pinned(RT_VECTOR(set1_epi32)(kInverseOfNine));
  const size_t line_stride = 4 * tiles * width;
  for (size_t tile = 0; tile < tiles; ++tile) {
    RT_UNROLL for (size_t column = 0; column < 4; ++column, from += kPanel, to += width) {
      RT_UNROLL for (size_t lane = 0; lane < kPanel; lane += kSumLanes) {
        Sums points[6];
        Sums sums[4];
        RT_UNROLL for (size_t i = 0; i < 6; ++i) {
          points[i] = reinterpret_cast<Sums>(pinned(load_vector(from + i * row_stride + lane)));
        }
        points_to_sums(points, sums);
        RT_UNROLL for (size_t line = 0; line < 4; ++line) {
          const Vector scaled =
              RT_VECTOR(mullo_epi32)(reinterpret_cast<Vector>(sums[line]), inverse_of_nine);
          store_vector(to + line * line_stride + lane,
                       RT_VECTOR(srai_epi32)(scaled, kSumShifts[line] + kSumShifts[column]));
        }
      }
    }
  }
}

template <class Kernel>
constexpr WinogradKernels kernels_for(
    WinogradCosts costs,
    decltype(WinogradKernels::transform_inputs) inputs = transform_inputs<load_inputs>) {
  return {.tile = {.rows = 64, .row_step = Kernel::kMaxTiles, .columns = 32, .depth = 128},
          .costs = costs,
          .transform_inputs = inputs,
          .transform_weights = {transform_weights<0>, transform_weights<1>, transform_weights<2>,
                                transform_weights<3>, transform_weights<4>, transform_weights<5>},
          .multiply = multiply<Kernel>,
          .transform_sums = transform_sums};
}

#if defined(__AVX512BW__) && defined(RT_VNNI)
constexpr WinogradKernels kCrossed =
    kernels_for<Crossed>(kCrossedWinograd, Crossed::transform_inputs_with_terms);

/// AMD's cores with AVX-512 have four vector ports. Intel's have two at this width.
bool has_four_ports() { return __builtin_cpu_is("amd"); }
#endif

}  // namespace

constexpr WinogradKernels kWinograd = [] {
  WinogradKernels kernels = kernels_for<Plain>(!kVnni  ? kAvx2Winograd
                                               : kWide ? kAvx512VnniWinograd
                                                       : kAvxVnniWinograd);
#if defined(__AVX512BW__) && defined(RT_VNNI)
  kernels.variant = &kCrossed;
  kernels.prefers_variant = has_four_ports;
#endif
  return kernels;
}();

}  // namespace rt::kernels::RT_ISA
