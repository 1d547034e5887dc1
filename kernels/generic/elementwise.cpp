#include "kernels/generic/math.h"
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

RT_INLINE Floats identity(Floats x) { return x; }
RT_INLINE Floats negative(Floats x) { return -x; }
RT_INLINE Floats sign(Floats x) { return select(x > 0.0F, 1.0F, select(x < 0.0F, -1.0F, abs(x))); }

template <Floats (*kFunction)(Floats)>
void map(const UnaryRows& operands) {
  const UnaryRows job = operands;
  const bool unbounded = kLanes > 1 && job.min == -kInfinity && job.max == kInfinity;
  const size_t whole = unbounded ? job.count / kLanes * kLanes : 0;
  for (size_t row = 0; row < job.rows; ++row) {
    const float* x = job.x + row * job.x_stride;
    float* y = job.y + row * job.y_stride;
    const float* next = row + 2 < job.rows ? y + 2 * job.y_stride : y;
    for (size_t i = 0; i < whole; i += kLanes) {
      __builtin_prefetch(next + i);
      store(y + i, kFunction(load(x + i)));
    }
    for_each_vector(job.count - whole, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
      store(y + whole + i, clamp(kFunction(load(x + whole + i, lanes)), job.min, job.max), lanes);
    });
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

template <Floats (*kFunction)(Floats, Floats)>
void zip(const float* a, const float* b, float* y, size_t count, float low, float high) {
  for_each_vector(count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    store(y + i, clamp(kFunction(load(a + i, lanes), load(b + i, lanes)), low, high), lanes);
  });
}

/// No value can be NaN, which lets one clamp do for both the bounds and the range of a uint8.
template <Floats (*kFunction)(Floats, Floats)>
void zip_bytes(const uint8_t* a, const uint8_t* b, uint8_t* y, size_t count,
               const ByteScale* scales, float least, float greatest) {
  const ByteScale of_a = scales[0];
  const ByteScale of_b = scales[1];
  const float inverse = 1 / scales[2].scale;
  const Ints zero = scales[2].zero_point;
  const Floats low = clamp(least * inverse, -256.0F, 256.0F);
  const Floats high = clamp(greatest * inverse, -256.0F, 256.0F);
  const auto at = [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    const Floats value = kFunction(to_float(load(a + i, lanes) - of_a.zero_point) * of_a.scale,
                                   to_float(load(b + i, lanes) - of_b.zero_point) * of_b.scale);
    return round_to_int(clamp(value * inverse, low, high)) + zero;
  };
  size_t done = 0;
  for (; kLanes > 1 && done + 4 * kLanes <= count; done += 4 * kLanes) {
    store_four(y + done, at(done, kLanes), at(done + kLanes, kLanes), at(done + 2 * kLanes, kLanes),
               at(done + 3 * kLanes, kLanes));
  }
  for_each_vector(count - done, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    store(y + done + i, at(done + i, lanes), lanes);
  });
}

}  // namespace

void apply_unary_to_rows(Unary function, const UnaryRows& job) {
  static constexpr decltype(&map<identity>) kMaps[] = {
      map<identity>, map<negative>, map<abs>,       map<sign>,      map<floor>,
      map<ceil>,     map<round>,    map<sqrt>,      map<exp>,       map<log>,
      map<sin>,      map<cos>,      map<tanh>,      map<erf>,       map<sigmoid>,
      map<silu>,     map<gelu>,     map<gelu_tanh>, map<hard_swish>};
  kMaps[static_cast<size_t>(function)](job);
}

void apply_unary(Unary function, const float* x, float* y, size_t count, float low, float high) {
  apply_unary_to_rows(function,
                      {.x = x, .y = y, .rows = 1, .count = count, .min = low, .max = high});
}

void apply_binary(Binary function, const float* a, const float* b, float* y, size_t count,
                  float low, float high) {
  static constexpr decltype(&zip<add>) kZips[] = {zip<add>,    zip<subtract>,   zip<multiply>,
                                                  zip<divide>, zip<min_or_nan>, zip<max_or_nan>,
                                                  zip<pow>,    zip<remainder>,  zip<prelu>};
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
  for (; i + kByteLanes <= count; i += kByteLanes) store(y + i, look_up(table, load_bytes(x + i)));
  for (; i < count; ++i) y[i] = table[x[i]];
}

}  // namespace rt::kernels::RT_ISA
