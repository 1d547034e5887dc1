// Depthwise convolution by int8 dot products, from uint8 to uint8 in one pass. Four lines of a
// column are interleaved in registers, so one dot product adds four taps, and the column then goes
// into the sums of each pixel whose window holds it. That takes 32 registers.
//
// A vector of bytes has four places for a panel's channels. Fewer panels than four fill the places
// with two or four lines of the result.
#if defined(__AVX512BW__) && defined(RT_VNNI)
#include "kernels/depthwise_kernels.h"
#include "kernels/generic/requantize.h"
#include "kernels/x86/products.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Joins the 128 bits at `place(0)` to `place(3)`.
template <class Place>
RT_INLINE Vector join_quarters(const Place& place) {
  Vector all = _mm512_castsi128_si512(load_128(place(0)));
  all = _mm512_inserti32x4(all, load_128(place(1)), 1);
  all = _mm512_inserti32x4(all, load_128(place(2)), 2);
  return _mm512_inserti32x4(all, load_128(place(3)), 3);
}

template <size_t kLines>
RT_INLINE Vector load_lines(const uint8_t* const (&from)[kLines]) {
  if constexpr (kLines == 1) {
    return load_vector(from[0]);
  } else if constexpr (kLines == 2) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(load_256(from[0])), load_256(from[1]), 1);
  } else {
    return join_quarters([&](size_t i) { return from[i]; });
  }
}

template <size_t kLines>
RT_INLINE void store_lines(uint8_t* const (&to)[kLines], size_t offset, Vector bytes) {
  const auto write = [&](size_t line, auto part) RT_INLINE_LAMBDA {
    __builtin_memcpy(to[line] + offset, &part, sizeof(part));
  };
  if constexpr (kLines == 1) {
    write(0, bytes);
  } else if constexpr (kLines == 2) {
    write(0, _mm512_castsi512_si256(bytes));
    write(1, _mm512_extracti64x4_epi64(bytes, 1));
  } else {
    write(0, _mm512_castsi512_si128(bytes));
    write(1, _mm512_extracti32x4_epi32(bytes, 1));
    write(2, _mm512_extracti32x4_epi32(bytes, 2));
    write(3, _mm512_extracti32x4_epi32(bytes, 3));
  }
}

/// One column of a window, with an int32 for each channel and each four lines. Part i has channels
/// 4i to 4i + 3 of each place, which is the order that packing to uint8 undoes.
template <size_t kTaps>
struct Column {
  static constexpr size_t kQuads = (kTaps + 3) / 4;
  Vector parts[kQuads][4];

  /// `rest` stands for the lines past the last.
  RT_INLINE void interleave(const Vector (&lines)[kTaps], Vector rest) {
    RT_UNROLL for (size_t quad = 0; quad < kQuads; ++quad) {
      const auto line = [&](size_t i) { return 4 * quad + i < kTaps ? lines[4 * quad + i] : rest; };
      const Vector upper[] = {_mm512_unpacklo_epi8(line(0), line(1)),
                              _mm512_unpackhi_epi8(line(0), line(1))};
      const bool has_lower = 4 * quad + 2 < kTaps;
      const Vector lower[] = {has_lower ? _mm512_unpacklo_epi8(line(2), line(3)) : rest,
                              has_lower ? _mm512_unpackhi_epi8(line(2), line(3)) : rest};
      RT_UNROLL for (size_t half = 0; half < 2; ++half) {
        parts[quad][2 * half] = _mm512_unpacklo_epi16(upper[half], lower[half]);
        parts[quad][2 * half + 1] = _mm512_unpackhi_epi16(upper[half], lower[half]);
      }
    }
  }
};

/// The weights and terms of the panels in the four places.
template <size_t kTaps>
struct Constants {
  Column<kTaps> weights[kTaps];
  Vector offsets[4];
  Floats scales[4], bias[4];

  /// `panels` is 1, 2 or 4.
  [[gnu::noinline]] Constants(const QuadLines& job, size_t channel, size_t panels) {
    const auto first_of = [&](size_t place) { return channel + (place & (panels - 1)) * kPanel; };
    for (size_t x = 0; x < kTaps; ++x) {
      Vector lines[kTaps];
      RT_UNROLL for (size_t y = 0; y < kTaps; ++y) {
        lines[y] = join_quarters([&](size_t place) {
          return job.weights + first_of(place) * kTaps * kTaps + (y * kTaps + x) * kPanel;
        });
      }
      weights[x].interleave(lines, Vector{});
    }
    for (size_t i = 0; i < 4; ++i) {
      const auto terms = [&](const auto* array) RT_INLINE_LAMBDA {
        const auto at = [&](size_t place) { return array + first_of(place) + 4 * i; };
        return Batch<int32_t>(array != nullptr ? join_quarters(at) : Vector{});
      };
      offsets[i] = terms(job.stage->offsets);
      scales[i] = from_bits(terms(job.stage->scales));
      bias[i] = from_bits(terms(job.stage->bias));
    }
  }
};

/// Walks along `kLines` lines of the result, from `line` on. Past the last it repeats that.
template <size_t kTaps, size_t kStride, size_t kLines>
RT_INLINE void run_lines(const QuadLines& job, const Constants<kTaps>& constants,
                         const Requantizer& requantizer, const Vector& padding, size_t line,
                         size_t channel) {
  const WindowAxis& y = job.window->y;
  const WindowAxis x = job.window->x;
  const size_t channels = job.window->channels;
  // A line of padding stays on one vector.
  const uint8_t* from[kTaps][kLines];
  size_t steps[kTaps][kLines];
  uint8_t* to[kLines];
  RT_UNROLL for (size_t i = 0; i < kLines; ++i) {
    const size_t own = smaller(line + i, job.end_line - 1);
    to[i] = job.result + own * x.output * channels + channel;
    RT_UNROLL for (size_t tap = 0; tap < kTaps; ++tap) {
      const size_t source = own * y.stride + tap * y.dilation - y.pad_before;
      const bool inside = source < static_cast<size_t>(y.input);
      from[tap][i] = inside ? job.image + source * x.input * channels + channel
                            : reinterpret_cast<const uint8_t*>(&padding);
      steps[tap][i] = inside ? channels : 0;
    }
  }

  // Each step takes kStride columns, which finish the first of the pixels that are under way.
  constexpr size_t kPixels = (kTaps + kStride - 1) / kStride;
  Vector sums[kPixels][4] = {};
  size_t source = kTaps - kPixels * kStride - x.pad_before;
  for (ptrdiff_t pixel = 1 - static_cast<ptrdiff_t>(kPixels); pixel < x.output; ++pixel) {
    RT_UNROLL for (size_t i = 0; i < 4; ++i) sums[kPixels - 1][i] = constants.offsets[i];
    RT_UNROLL for (size_t next = 0; next < kStride; ++next, ++source) {
      Column<kTaps> column;
      if (__builtin_expect(source < static_cast<size_t>(x.input), 1) != 0) {
        Vector lines[kTaps];
        RT_UNROLL for (size_t tap = 0; tap < kTaps; ++tap) {
          lines[tap] = pinned(load_lines(from[tap]));
          RT_UNROLL for (size_t i = 0; i < kLines; ++i) from[tap][i] += steps[tap][i];
        }
        column.interleave(lines, lines[kTaps - 1]);
      } else {
        RT_UNROLL for (size_t i = 0; i < 4 * Column<kTaps>::kQuads; ++i) {
          column.parts[i / 4][i % 4] = padding;
        }
      }
      RT_UNROLL for (size_t later = 0; later < kPixels; ++later) {
        if (kTaps + next < (later + 1) * kStride) continue;
        const Column<kTaps>& weights = constants.weights[kTaps + next - (later + 1) * kStride];
        RT_UNROLL for (size_t i = 0; i < 4 * Column<kTaps>::kQuads; ++i) {
          sums[later][i % 4] = dot_bytes(sums[later][i % 4], column.parts[i / 4][i % 4],
                                         weights.parts[i / 4][i % 4]);
        }
      }
    }
    if (pixel >= 0) {
      Floats values[4];
      RT_UNROLL for (size_t i = 0; i < 4; ++i) {
        values[i] = fma(to_float(Ints(sums[0][i])), constants.scales[i], constants.bias[i]);
      }
      store_lines(to, pixel * channels, requantizer.quantize(values).raw);
    }
    RT_UNROLL for (size_t i = 0; i < 4 * (kPixels - 1); ++i) {
      sums[i / 4][i % 4] = sums[i / 4 + 1][i % 4];
    }
  }
}

template <size_t kTaps, size_t kStride>
struct Lines {
  static void multiply(const QuadLines& job) { multiply_from<4>(job, 0); }

  template <size_t kPanels>
  static void multiply_from(const QuadLines& job, size_t channel) {
    const Requantizer requantizer(*job.stage);
    const Vector padding = _mm512_set1_epi8(static_cast<char>(job.padding));
    for (; channel + kPanels * kPanel <= job.window->channels; channel += kPanels * kPanel) {
      const Constants<kTaps> constants(job, channel, kPanels);
      for (size_t line = job.first_line; line < job.end_line; line += 4 / kPanels) {
        run_lines<kTaps, kStride, 4 / kPanels>(job, constants, requantizer, padding, line, channel);
      }
    }
    if constexpr (kPanels > 1) multiply_from<kPanels / 2>(job, channel);
  }
};

}  // namespace

QuadLines::Multiply find_quad_lines(const WindowAxis& x) {
  if (x.dilation != 1 || x.stride > 2) return nullptr;
  if (x.taps == 3) return x.stride == 1 ? Lines<3, 1>::multiply : Lines<3, 2>::multiply;
  if (x.taps == 5) return x.stride == 1 ? Lines<5, 1>::multiply : Lines<5, 2>::multiply;
  return nullptr;
}

}  // namespace rt::kernels::RT_ISA
#endif
