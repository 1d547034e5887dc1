#include "kernels/generic/math.h"
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

RT_INLINE Floats identity(Floats x) { return x; }
RT_INLINE Floats negative(Floats x) { return -x; }
RT_INLINE Floats sign(Floats x) { return select(x > 0.0F, 1.0F, select(x < 0.0F, -1.0F, abs(x))); }

using FloatBundle = Bundle<Floats, kShortBundle>;

/// Applies a function of vectors to bundles, or to vectors.
template <auto kFunction, class V, class... More>
RT_INLINE V by_parts(V x, More... more) {
  return map_parts([](auto... parts) RT_INLINE_LAMBDA { return kFunction(parts...); }, x, more...);
}

/// A function that is also written for bundles is given twice, so that its steps are interleaved.
template <Floats (*kFunction)(Floats), FloatBundle (*kOfBundle)(FloatBundle) = by_parts<kFunction>>
void map(const UnaryRows& operands) {
  constexpr WholeVectors<kShortBundle> kWhole;
  const UnaryRows job = operands;
  const bool bounded = job.min != -kInfinity || job.max != kInfinity;
  for (size_t row = 0; row < job.rows; ++row) {
    const float* x = job.x + row * job.x_stride;
    float* y = job.y + row * job.y_stride;
    const float* next = row + 2 < job.rows ? y + 2 * job.y_stride : y;
    size_t i = 0;
    for (; kLongBundle > 1 && i + kWhole <= job.count; i += kWhole) {
      __builtin_prefetch(next + i);
      FloatBundle values = kOfBundle(load(x + i, kWhole));
      if (bounded) [[unlikely]] {
        values = clamp(values, job.min, job.max);
      }
      store(y + i, values, kWhole);
    }
    for (; i < job.count; i += kLanes) {
      const size_t lanes = smaller(job.count - i, kLanes);
      store(y + i, clamp(kFunction(load(x + i, lanes)), job.min, job.max), lanes);
    }
  }
}

RT_INLINE Floats add(Floats a, Floats b) { return a + b; }
RT_INLINE Floats subtract(Floats a, Floats b) { return a - b; }
RT_INLINE Floats multiply(Floats a, Floats b) { return a * b; }
RT_INLINE Floats divide(Floats a, Floats b) { return a / b; }
RT_INLINE Floats prelu(Floats a, Floats b) { return select(a >= 0.0F, a, a * b); }

/// The remainder is exact, so every C library gives the same one.
Floats remainder(Floats a, Floats b) {
  float dividends[kLanes];
  float divisors[kLanes];
  store(dividends, a);
  store(divisors, b);
  for (size_t i = 0; i < kLanes; ++i) dividends[i] = __builtin_fmodf(dividends[i], divisors[i]);
  return load(dividends);
}

template <Floats (*kFunction)(Floats, Floats), size_t kCount = kShortBundle>
void zip(const float* a, const float* b, float* y, size_t count, float low, float high) {
  const bool bounded = kCount == 1 || low != -kInfinity || high != kInfinity;
  for_each_bundle<kCount>(count, [=](size_t i, auto lanes) RT_INLINE_LAMBDA {
    auto values = by_parts<kFunction>(load(a + i, lanes), load(b + i, lanes));
    if (bounded) values = clamp(values, low, high);
    store(y + i, values, lanes);
  });
}

/// No value can be NaN, which lets one clamp do for both the bounds and the range of a uint8.
template <Floats (*kFunction)(Floats, Floats)>
void zip_bytes(const uint8_t* a, const uint8_t* b, uint8_t* y, size_t count,
               const ByteScale* scales, float least, float greatest) {
  const ByteScale of_a = scales[0];
  const ByteScale of_b = scales[1];
  const float inverse = 1 / scales[2].scale;
  const int32_t zero = scales[2].zero_point;
  const Floats low = clamp(least * inverse, -256.0F, 256.0F);
  const Floats high = clamp(greatest * inverse, -256.0F, 256.0F);
  for_each_bundle<kLongBundle>(count, [&](size_t i, auto lanes) RT_INLINE_LAMBDA {
    const auto left = load_centered(a + i, lanes, of_a.zero_point) * of_a.scale;
    const auto right = load_centered(b + i, lanes, of_b.zero_point) * of_b.scale;
    const auto values = by_parts<kFunction>(left, right) * inverse;
    store_rounded(y + i, loose_clamp(values, low, high), zero, lanes);
  });
}

}  // namespace

void apply_unary_to_rows(Unary function, const UnaryRows& job) {
  static constexpr decltype(&map<identity>) kMaps[] = {map<identity>,
                                                       map<negative>,
                                                       map<abs>,
                                                       map<sign>,
                                                       map<floor>,
                                                       map<ceil>,
                                                       map<round>,
                                                       map<sqrt>,
                                                       map<exp, exp>,
                                                       map<log, log>,
                                                       map<sin, sin>,
                                                       map<cos, cos>,
                                                       map<tanh, tanh>,
                                                       map<erf, erf>,
                                                       map<sigmoid, sigmoid>,
                                                       map<silu, silu>,
                                                       map<gelu, gelu>,
                                                       map<gelu_tanh, gelu_tanh>,
                                                       map<hard_swish, hard_swish>,
                                                       map<fast_silu, fast_silu>,
                                                       map<fast_gelu, fast_gelu>};
  kMaps[static_cast<size_t>(function)](job);
}

void apply_unary(Unary function, const float* x, float* y, size_t count, float low, float high) {
  apply_unary_to_rows(function,
                      {.x = x, .y = y, .rows = 1, .count = count, .min = low, .max = high});
}

void apply_binary(Binary function, const float* a, const float* b, float* y, size_t count,
                  float low, float high) {
  static constexpr decltype(&zip<add>) kZips[] = {zip<add>,    zip<subtract>,     zip<multiply>,
                                                  zip<divide>, zip<min_or_nan>,   zip<max_or_nan>,
                                                  zip<pow, 1>, zip<remainder, 1>, zip<prelu>};
  kZips[static_cast<size_t>(function)](a, b, y, count, low, high);
}

void apply_binary_to_bytes(Binary function, const uint8_t* a, const uint8_t* b, uint8_t* y,
                           size_t count, const ByteScale* scales, float low, float high) {
  static constexpr decltype(&zip_bytes<add>) kZips[] = {zip_bytes<add>, zip_bytes<subtract>,
                                                        zip_bytes<multiply>};
  kZips[static_cast<size_t>(function)](a, b, y, count, scales, low, high);
}

void compare_floats(Binary function, const float* a, const float* b, uint8_t* y, size_t count) {
  const Floats if_less = from_bits(function == Binary::Equal ? 0 : 1);
  const Floats if_equal = from_bits(function == Binary::Less ? 0 : 1);
  for_each_vector(count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    const Floats left = load(a + i, lanes);
    const Floats right = load(b + i, lanes);
    store(y + i, bits_of(keep(left < right, if_less)) | bits_of(keep(left == right, if_equal)),
          lanes);
  });
}

void look_up_bytes(const uint8_t* x, const uint8_t* table, uint8_t* y, size_t count) {
  size_t i = 0;
  // The vectors of a bundle share the loads of the table.
  for (; kShortBundle > 2 && i + kShortBundle * kByteLanes <= count;
       i += kShortBundle * kByteLanes) {
    const auto entries = make_bundle<kShortBundle>([&](size_t v) RT_INLINE_LAMBDA {
      return look_up(table, load_bytes(x + i + v * kByteLanes));
    });
    for_each_index<kShortBundle>(
        [&](size_t v) RT_INLINE_LAMBDA { store(y + i + v * kByteLanes, entries.parts[v]); });
  }
  for (; i + kByteLanes <= count; i += kByteLanes) store(y + i, look_up(table, load_bytes(x + i)));
  for (; i < count; ++i) y[i] = table[x[i]];
}

}  // namespace rt::kernels::RT_ISA
