// The product of two floats is exact in a double, and neither overflows nor underflows there. Only
// the sum is rounded twice: to a double, and then to a float. That goes wrong where the first
// rounding lands halfway between two floats. Rounding to odd never does, because it leaves the last
// bit set unless the sum is exact.
#include "kernels/wasm/exact_fma.h"

#include <cstdint>

#include "kernels/inline.h"

namespace rt::kernels {
namespace {

/// Of two lanes.
template <int kFirst>
RT_INLINE v128_t doubles_of(v128_t x) {
  return wasm_f64x2_promote_low_f32x4(kFirst == 0 ? x : wasm_i64x2_shuffle(x, x, 1, 1));
}

RT_INLINE v128_t floats_of(v128_t low, v128_t high) {
  return wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero(low), wasm_f32x4_demote_f64x2_zero(high),
                            0, 2);
}

RT_INLINE v128_t add_to_odd(v128_t a, v128_t b) {
  // Knuth's two-sum gives what the rounding has lost, or NaN if an operand is not finite.
  const v128_t sum = wasm_f64x2_add(a, b);
  const v128_t of_b = wasm_f64x2_sub(sum, a);
  const v128_t lost =
      wasm_f64x2_add(wasm_f64x2_sub(a, wasm_f64x2_sub(sum, of_b)), wasm_f64x2_sub(b, of_b));
  const v128_t outward = wasm_f64x2_mul(lost, sum);
  const v128_t too_far = wasm_f64x2_lt(outward, wasm_f64x2_splat(0));
  const v128_t too_near = wasm_f64x2_gt(outward, wasm_f64x2_splat(0));
  // A mask is -1, so adding it takes one step towards zero.
  return wasm_i64x2_add(sum, too_far) | wasm_u64x2_shr(too_far | too_near, 63);
}

}  // namespace

v128_t exact_fma(v128_t a, v128_t b, v128_t c) {
  const v128_t low_product = wasm_f64x2_mul(doubles_of<0>(a), doubles_of<0>(b));
  const v128_t high_product = wasm_f64x2_mul(doubles_of<2>(a), doubles_of<2>(b));
  const v128_t low = wasm_f64x2_add(low_product, doubles_of<0>(c));
  const v128_t high = wasm_f64x2_add(high_product, doubles_of<2>(c));
  const v128_t result = floats_of(low, high);

  // A normal float drops the last 29 bits of a double. A denormal one drops more, so any result
  // from the least denormal to the least normal number is in doubt. Zero is not: a sum that small
  // is exact, or far from halfway.
  const v128_t dropped = wasm_i32x4_shl(wasm_i32x4_shuffle(low, high, 0, 2, 4, 6), 3);
  const v128_t halfway = wasm_i32x4_eq(dropped, wasm_i32x4_splat(INT32_MIN));
  const v128_t tiny = wasm_i32x4_lt(wasm_i32x4_add(result & INT32_MAX, wasm_i32x4_splat(INT32_MAX)),
                                    wasm_i32x4_splat(INT32_MIN + (1 << 23)));
  if (!wasm_v128_any_true(halfway | tiny)) [[likely]] {
    return result;
  }
  return floats_of(add_to_odd(low_product, doubles_of<0>(c)),
                   add_to_odd(high_product, doubles_of<2>(c)));
}

}  // namespace rt::kernels

/// The scalar set calls this. It takes the place of wasi-libc's, which rounds some sums twice.
extern "C" float fmaf(float a, float b, float c) {
  const v128_t sum = rt::kernels::add_to_odd(wasm_f64x2_splat(double{a} * b), wasm_f64x2_splat(c));
  return static_cast<float>(wasm_f64x2_extract_lane(sum, 0));
}
