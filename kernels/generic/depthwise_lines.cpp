// The LineKernels of every set that has vectors.
#if !defined(RT_SCALAR_SET)
#include "kernels/depthwise_kernels.h"
#include "kernels/generic/requantize.h"

namespace rt::kernels::avx2 {
extern const LineKernels kLines;
}

namespace rt::kernels::RT_ISA {
namespace {

#if defined(__AVX512F__)
constexpr const LineKernels* kNarrower = &avx2::kLines;
#else
constexpr const LineKernels* kNarrower = nullptr;
#endif

/// Adds one line of taps. Column j of the block is at `image[at + j * step]` if bit j of `inside`
/// is set, and else padding.
template <size_t kTaps, size_t kStride, size_t kBlock>
RT_INLINE void add_line(Floats (&sums)[kBlock], const Floats (&weights)[kTaps], const float* image,
                        ptrdiff_t at, ptrdiff_t step, uint32_t inside) {
  RT_UNROLL for (size_t column = 0; column < (kBlock - 1) * kStride + kTaps; ++column) {
    const Floats x = __builtin_expect(inside >> column & 1, 1) != 0 ? load(image + at) : 0.0F;
    at += step;
    // Else the compiler keeps an address for each column, on the stack.
    asm("" : "+r"(at));
    RT_UNROLL for (size_t tap = 0; tap < kTaps; ++tap) {
      if (column < tap || (column - tap) % kStride != 0) continue;
      if (const size_t i = (column - tap) / kStride; i < kBlock) {
        sums[i] = fma(x, weights[tap], sums[i]);
      }
    }
  }
}

template <size_t kTaps, size_t kStride, size_t kBlock>
void multiply_blocks(const FloatLine& operands) {
  constexpr size_t kColumns = (kBlock - 1) * kStride + kTaps;
  constexpr uint32_t kAll = (1U << kColumns) - 1;
  // Copies, which no store can change.
  const FloatLine run = operands;
  const WindowAxis y = run.window->y;
  const WindowAxis x = run.window->x;
  const auto step = static_cast<ptrdiff_t>(run.window->channels);
  const int64_t top = static_cast<int64_t>(run.line) * y.stride - y.pad_before;

  for (size_t pixel = 0; pixel < run.pixels; pixel += kBlock) {
    const auto left = static_cast<ptrdiff_t>((run.first_pixel + pixel) * kStride) - x.pad_before;
    const auto columns_before = [&](ptrdiff_t end) {
      return (1U << (end <= left ? 0 : smaller(end - left, kColumns))) - 1;
    };
    const uint32_t inside = columns_before(x.input) & ~columns_before(0);

    for (size_t next = 0; next < run.channels; next += kLanes) {
      const size_t channel = smaller(next, run.channels - kLanes);
      Floats sums[kBlock];
      RT_UNROLL for (Floats& sum : sums) sum = 0.0F;
      const float* tap = run.weights + channel;
      int64_t line = top;
      for (int ky = 0; ky < y.taps; ++ky, line += y.dilation) {
        Floats weights[kTaps];
        RT_UNROLL for (Floats& weight : weights) {
          weight = load(tap);
          tap += run.stride;
        }
        if (line < 0 || line >= y.input) {
          // A line of padding gives every pixel the same: a zero of either sign, or a NaN.
          Floats same = -0.0F;
          RT_UNROLL for (const Floats& weight : weights) same = fma(0.0F, weight, same);
          RT_UNROLL for (Floats& sum : sums) sum = sum + same;
          continue;
        }
        const auto at = static_cast<ptrdiff_t>((line * x.input + left) * step);
        if (inside == kAll) {
          add_line<kTaps, kStride>(sums, weights, run.image + channel, at, step, kAll);
        } else {
          add_line<kTaps, kStride>(sums, weights, run.image + channel, at, step, inside);
        }
      }

      const Floats bias = load(run.bias + channel);
      RT_UNROLL for (Floats& sum : sums) sum = sum + bias;
      if (run.hard_swish) {
        RT_UNROLL for (Floats& sum : sums) sum = hard_swish(sum);
      }
      float* to = run.results + pixel * run.result_stride + channel;
      RT_UNROLL for (size_t i = 0; i < kBlock; ++i) {
        if (pixel + i >= run.pixels) break;
        store(to + i * run.result_stride, clamp(sums[i], run.min, run.max));
      }
    }
  }
}

template <size_t kTaps, size_t kStride>
struct Line {
  /// Takes as few blocks as can be, and then the smallest that do.
  static void multiply(const FloatLine& run) {
    const size_t blocks = divide_up(run.pixels, kBlockPixels);
    if (run.pixels <= 5 * blocks) return multiply_blocks<kTaps, kStride, 5>(run);
    // With four lanes, a block of seven would save too little for its code.
    if constexpr (kLanes > 4) {
      if (run.pixels <= 7 * blocks) return multiply_blocks<kTaps, kStride, 7>(run);
    }
    multiply_blocks<kTaps, kStride, kBlockPixels>(run);
  }
};

[[maybe_unused]] void requantize(const OutputStage& stage, const SumRuns& operands) {
  static_assert(kByteLanes <= kRunSlack);
  const SumRuns job = operands;
  const Requantizer requantizer(stage);
  size_t advance = kByteLanes;
  while (advance >= job.channels) advance -= job.channels;
  // Writes whole vectors of uint8, and moves `channel` on.
  const auto write = [&]<size_t kCount>(WholeVectors<kCount> /*count*/, const int32_t* sums,
                                        size_t& channel, uint8_t* to) RT_INLINE_LAMBDA {
    size_t channels[kCount];
    RT_UNROLL for (size_t& first : channels) {
      first = channel;
      channel += advance;
      if (channel >= job.channels) channel -= job.channels;
    }
    const auto terms = [&](const float* array, size_t i) RT_INLINE_LAMBDA {
      return load(array + channels[i / kPacked] + i % kPacked * kLanes);
    };
    Floats values[kCount * kPacked];
    RT_UNROLL for (size_t i = 0; i < kCount * kPacked; ++i) {
      values[i] = fma(to_float(load(sums + i * kLanes)), terms(job.scales, i), terms(job.bias, i));
    }
    requantizer.activate(values, [&](size_t i) RT_INLINE_LAMBDA { return terms(job.gains, i); });
    RT_UNROLL for (size_t i = 0; i < kCount; ++i) {
      store(to + i * kByteLanes, in_order(requantizer.quantize(values + i * kPacked)));
    }
  };

  for (size_t run = 0; run < job.runs; ++run) {
    const int32_t* sums = job.sums + run * job.length;
    uint8_t* to = job.results + run * job.result_stride;
    size_t channel = 0;
    size_t i = 0;
    for (; i + 2 * kByteLanes <= job.length; i += 2 * kByteLanes) {
      write(WholeVectors<2>(), sums + i, channel, to + i);
    }
    for (; i + kByteLanes <= job.length; i += kByteLanes) {
      write(WholeVectors<1>(), sums + i, channel, to + i);
    }
    if (i == job.length) continue;
    uint8_t rest[kByteLanes];
    write(WholeVectors<1>(), sums + i, channel, rest);
    copy_part<kByteLanes / 2>(to + i, rest, job.length - i);
  }
}

}  // namespace

extern const LineKernels kLines{.least_channels = kLanes,
                                .find = find_for_window<Line>,
                                .requantize = kLanes > 4 ? requantize : nullptr,
                                .narrower = kNarrower};

}  // namespace rt::kernels::RT_ISA
#endif
