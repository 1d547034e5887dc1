#include "kernels/generic/fold.h"
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Reduces kVectors neighbouring vectors, `kWidth` channels each, over the taps of one output.
template <size_t kVectors, size_t kWidth, class T, class Total, class Step, class Finish>
RT_INLINE void sweep_taps(const T* x, const Taps& taps, size_t lanes, Total start, const Step& step,
                          size_t output, const Finish& finish) {
  Total totals[kVectors];
  for_each_index<kVectors>([&](size_t v) RT_INLINE_LAMBDA { totals[v] = start; });
  for (size_t row = 0; row < taps.height; ++row) {
    for (size_t column = 0; column < taps.width; ++column) {
      const T* tap = x + row * taps.y_stride + column * taps.x_stride;
      for_each_index<kVectors>(
          [&](size_t v) RT_INLINE_LAMBDA { totals[v] = step(totals[v], tap + v * kWidth, lanes); });
    }
  }
  for_each_index<kVectors>([&](size_t v)
                               RT_INLINE_LAMBDA { finish(output + v * kWidth, totals[v], lanes); });
}

/// Computes each result by `total = step(total, tap, lanes)` and `finish(index, total, lanes)`,
/// kVectors vectors at a time while the channels last.
template <size_t kVectors, size_t kWidth, class T, class Total, class Step, class Finish>
RT_INLINE void for_each_result(const T* x, const Taps taps, Total start, const Step& step,
                               const Finish& finish) {
  for (size_t o = 0; o < taps.outputs; ++o) {
    const T* input = x + o * taps.output_stride;
    const size_t output = o * taps.channels;
    size_t c = 0;
    for (; kWidth > 1 && c + kVectors * kWidth <= taps.channels; c += kVectors * kWidth) {
      sweep_taps<kVectors, kWidth>(input + c, taps, kWidth, start, step, output + c, finish);
    }
    for (; c < taps.channels; c += kWidth) {
      // A ragged end repeats some channels rather than take a part of a vector.
      const size_t lanes = smaller(taps.channels, kWidth);
      const size_t at = smaller(c, taps.channels - lanes);
      sweep_taps<1, kWidth>(input + at, taps, lanes, start, step, output + at, finish);
    }
  }
}

template <class Combine>
void fold_rows(const float* x, size_t rows, size_t count, float divisor, float* y) {
  for (size_t row = 0; row < rows; ++row) {
    y[row] = fold_row<Combine>(x + row * count, count) / divisor;
  }
}

template <class Combine>
void fold_taps(const float* x, const Taps& taps, float divisor, float* y) {
  for_each_result<4, kLanes>(
      x, taps, Floats(Combine::kIdentity),
      [](Floats total, const float* tap, size_t lanes)
          RT_INLINE_LAMBDA { return Combine()(total, load(tap, lanes)); },
      [=](size_t i, Floats total, size_t lanes)
          RT_INLINE_LAMBDA { store(y + i, divisor == 1 ? total : total / divisor, lanes); });
}

template <bool kMax>
void fold_byte_taps(const uint8_t* x, const Taps& taps, uint8_t* y) {
  constexpr uint8_t kIdentity = kMax ? 0 : 255;
  uint8_t start[kByteLanes];
  for (uint8_t& lane : start) lane = kIdentity;
  const auto step = [](Bytes total, const uint8_t* tap, size_t /*lanes*/) RT_INLINE_LAMBDA {
    return kMax ? max(total, load_bytes(tap)) : min(total, load_bytes(tap));
  };
  if (kByteLanes > 1 && taps.channels < kByteLanes) {
    // A whole vector also reads and writes what belongs to the next outputs, which then mend it. So
    // only the last few need narrower steps.
    Taps rest = taps;
    const size_t pitch = smaller(taps.channels, taps.output_stride);
    for (; rest.outputs > 0 && (rest.outputs - 1) * pitch + taps.channels >= kByteLanes;
         --rest.outputs, x += taps.output_stride, y += taps.channels) {
      sweep_taps<1, kByteLanes>(x, rest, kByteLanes, load_bytes(start), step, 0,
                                [=](size_t /*i*/, Bytes total, size_t /*lanes*/)
                                    RT_INLINE_LAMBDA { store(y, total); });
    }
    for_each_result<1, kLanes>(
        x, rest, Ints(kIdentity),
        [](Ints total, const uint8_t* tap, size_t lanes) RT_INLINE_LAMBDA {
          return kMax ? max(total, load(tap, lanes)) : min(total, load(tap, lanes));
        },
        [=](size_t i, Ints total, size_t lanes) RT_INLINE_LAMBDA { store(y + i, total, lanes); });
    return;
  }
  const auto finish = [=](size_t i, Bytes total, size_t /*lanes*/)
                          RT_INLINE_LAMBDA { store(y + i, total); };
  if (kByteLanes == 16 && taps.channels % 64 == 0) {
    for_each_result<4, kByteLanes>(x, taps, load_bytes(start), step, finish);
  } else {
    for_each_result<2, kByteLanes>(x, taps, load_bytes(start), step, finish);
  }
}

/// For a dense row it is quicker to find the extreme first, and then where it is.
size_t find_in_row(Reduction reduction, const float* x, size_t count) {
  float extreme = 0;
  reduce_rows(reduction == Reduction::ArgMax ? Reduction::Max : Reduction::Min, x, 1, count,
              &extreme);
  size_t i = 0;
  for (; i + kLanes < count; i += kLanes) {
    if (any((load(x + i) == extreme) | is_nan(load(x + i)))) break;
  }
  while (i + 1 < count && x[i] != extreme && !__builtin_isnan(x[i])) ++i;
  return i;
}

}  // namespace

void reduce_rows(Reduction reduction, const float* x, size_t rows, size_t count, float* y) {
  static constexpr decltype(&fold_rows<Sum>) kFolds[] = {
      fold_rows<Sum>, fold_rows<Sum>, fold_rows<Greatest>, fold_rows<Least>, fold_rows<Product>};
  const float divisor = reduction == Reduction::Mean ? static_cast<float>(count) : 1;
  kFolds[static_cast<size_t>(reduction)](x, rows, count, divisor, y);
}

void reduce_taps(Reduction reduction, const float* x, const Taps& taps, float divisor, float* y) {
  static constexpr decltype(&fold_taps<Sum>) kFolds[] = {
      fold_taps<Sum>, fold_taps<Sum>, fold_taps<Greatest>, fold_taps<Least>, fold_taps<Product>};
  kFolds[static_cast<size_t>(reduction)](x, taps, reduction == Reduction::Mean ? divisor : 1, y);
}

void find_extremes(Reduction reduction, const float* x, size_t count, size_t stride, size_t columns,
                   int64_t* y) {
  if (stride == 1) {
    *y = static_cast<int64_t>(find_in_row(reduction, x, count));
    return;
  }
  const Floats sign = reduction == Reduction::ArgMax ? 1.0F : -1.0F;
  for_each_vector(columns, [=](size_t column, size_t lanes) RT_INLINE_LAMBDA {
    Floats best = -kInfinity;
    // The bits of an integer, which select() leaves alone.
    Floats where = from_bits(0);
    for (size_t i = 0; i < count; ++i) {
      const Floats v = load(x + i * stride + column, lanes) * sign;
      const Mask better = (v > best) | (is_nan(v) & (best >= -kInfinity));
      best = select(better, v, best);
      where = select(better, from_bits(static_cast<int32_t>(i)), where);
    }
    int32_t indices[kLanes];
    store(indices, bits_of(where));
    for (size_t i = 0; i < lanes; ++i) y[column + i] = indices[i];
  });
}

// Integers come out the same in any order, so the compiler is free to vectorize these loops.
int32_t reduce_bytes(Reduction reduction, const uint8_t* x, size_t count) {
  if (reduction == Reduction::Sum) {
    int32_t sum = 0;
    for (size_t i = 0; i < count; ++i) sum += x[i];
    return sum;
  }
  // The least byte is the one with the greatest complement.
  const uint8_t flip = reduction == Reduction::Max ? 0 : 255;
  uint8_t greatest = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint8_t v = x[i] ^ flip;
    greatest = v > greatest ? v : greatest;
  }
  return greatest ^ flip;
}

void reduce_byte_taps(Reduction reduction, const uint8_t* x, const Taps& taps, uint8_t* y) {
  (reduction == Reduction::Max ? fold_byte_taps<true> : fold_byte_taps<false>)(x, taps, y);
}

void average_byte_taps(const uint8_t* x, const Taps& taps, int32_t from_zero, float multiplier,
                       int32_t to_zero, uint8_t* y) {
  const Ints start = -from_zero * static_cast<int32_t>(taps.height * taps.width);
  const auto finish = [=](size_t i, const auto& sum, auto lanes) RT_INLINE_LAMBDA {
    store(y + i, quantize(to_float(sum) * multiplier, to_zero), lanes);
  };
  if (kShortBundle > 1 && taps.channels >= kByteLanes) {
    constexpr WholeVectors<kPacked> kWhole;
    for_each_result<2, kByteLanes>(
        x, taps, repeat(start, kWhole),
        [=](const auto& sum, const uint8_t* tap, size_t /*lanes*/)
            RT_INLINE_LAMBDA { return add_bytes(sum, tap, kWhole); },
        [=](size_t i, const auto& sum, size_t /*lanes*/)
            RT_INLINE_LAMBDA { finish(i, sum, kWhole); });
    return;
  }
  for_each_result<4, kLanes>(
      x, taps, start,
      [](Ints sum, const uint8_t* tap, size_t lanes)
          RT_INLINE_LAMBDA { return add_bytes(sum, tap, lanes); },
      finish);
}

}  // namespace rt::kernels::RT_ISA
