// The LineKernels of every set that has vectors.
#if !defined(RT_SCALAR_SET)
#include "kernels/depthwise_kernels.h"
#include "kernels/generic/math.h"

#define RT_UNROLL _Pragma("GCC unroll 24")

namespace rt::kernels::RT_ISA {
namespace {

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
    if (run.pixels <= 7 * blocks) return multiply_blocks<kTaps, kStride, 7>(run);
    multiply_blocks<kTaps, kStride, kBlockPixels>(run);
  }
};

/// The clamp can wait until the values are bytes, 32 to an instruction, if none can be a NaN or too
/// large for an int32 on the way.
bool can_requantize(const OutputStage& stage, size_t taps) {
  const float inverse = 1 / stage.result_scale;
  bool can = stage.result_type == Element::UInt8 && stage.residual == nullptr &&
             stage.input_scales == nullptr && stage.input_zeros == nullptr &&
             (stage.unary == Unary::Identity || stage.unary == Unary::HardSwish) && inverse > 0 &&
             stage.min <= stage.max;
  for_each_vector(stage.channels, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    const auto size = [&](const int32_t* array) RT_INLINE_LAMBDA {
      return abs(to_float(load_or<int32_t>(array, i, lanes, 0)));
    };
    const Floats sum =
        fma(size(stage.weight_zeros) + 128.0F, 255 * static_cast<float>(taps), size(stage.offsets));
    const Floats value = fma(sum, abs(load_or(stage.scales, i, lanes, 1.0F)),
                             abs(load_or(stage.bias, i, lanes, 0.0F))) *
                         inverse;
    can = can && !any((value >= 0x1p30F) | is_nan(value));
  });
  return can;
}

RT_INLINE Bytes pack_four(Ints a, Ints b, Ints c, Ints d) {
  uint8_t bytes[kByteLanes];
  store_four(bytes, a, b, c, d);
  return load_bytes(bytes);
}

template <bool kHardSwish>
void requantize_runs(const OutputStage& stage, const ByteRuns& operands) {
  static_assert(kByteLanes <= kRunSlack);
  const ByteRuns job = operands;
  const Floats inverse = 1 / stage.result_scale;
  const Ints zero = stage.result_zero;
  const Ints low = quantize(inverse * stage.min, zero);
  const Ints high = quantize(inverse * stage.max, zero);
  const Bytes least = pack_four(low, low, low, low);
  const Bytes greatest = pack_four(high, high, high, high);
  const auto bytes_at = [&](const int32_t* sums, size_t channel) RT_INLINE_LAMBDA {
    const auto part = [&](size_t i) RT_INLINE_LAMBDA {
      const Floats value = fma(to_float(load(sums + i)), load(job.scales + channel + i),
                               load(job.bias + channel + i));
      return round_to_int((kHardSwish ? hard_swish(value) : value) * inverse) + zero;
    };
    return min(max(pack_four(part(0), part(kLanes), part(2 * kLanes), part(3 * kLanes)), least),
               greatest);
  };

  size_t advance = kByteLanes;
  while (advance >= job.channels) advance -= job.channels;
  for (size_t run = 0; run < job.runs; ++run) {
    const int32_t* sums = job.sums + run * job.length;
    uint8_t* to = job.results + run * job.result_stride;
    size_t channel = 0;
    size_t i = 0;
    for (; i + kByteLanes <= job.length; i += kByteLanes) {
      store(to + i, bytes_at(sums + i, channel));
      channel += advance;
      if (channel >= job.channels) channel -= job.channels;
    }
    if (i == job.length) continue;
    uint8_t rest[kByteLanes];
    store(rest, bytes_at(sums + i, channel));
    copy_part<kByteLanes / 2>(to + i, rest, job.length - i);
  }
}

void requantize(const OutputStage& stage, const ByteRuns& job) {
  (stage.unary == Unary::HardSwish ? requantize_runs<true> : requantize_runs<false>)(stage, job);
}

}  // namespace

extern const LineKernels kLines{.least_channels = kLanes,
                                .find = find_for_window<Line>,
                                .can_requantize = can_requantize,
                                .requantize = requantize};

}  // namespace rt::kernels::RT_ISA
#endif
