#include "kernels/wasm/probes.h"

#include <wasm_simd128.h>

#include <cstdint>

namespace rt::kernels {
namespace {

/// Keeps the compiler from working out a result by rules of its own.
v128_t unknown(v128_t x) {
  const volatile v128_t copy = x;
  return copy;
}

/// Whether `holds(weights, inputs, product)` for vectors that repeat one extreme byte each.
template <class Check>
bool holds_for_extremes(DotInputs inputs, DotRange range, const Check& holds) {
  static constexpr int8_t kExtremes[] = {-128, -127, -64, -1, 1, 64, 127};
  for (const int8_t weight : kExtremes) {
    for (const int8_t input : kExtremes) {
      const int product = weight * (inputs == DotInputs::Signed ? input : input & 255);
      const bool fits = 2 * product >= INT16_MIN && 2 * product <= INT16_MAX;
      if (!fits && range == DotRange::PairsFit) continue;
      if (!holds(unknown(wasm_i8x16_splat(weight)), unknown(wasm_i8x16_splat(input)), product)) {
        return false;
      }
    }
  }
  return true;
}

bool equal(v128_t a, v128_t b) { return !wasm_v128_any_true(a ^ b); }

}  // namespace

bool madd_is_fused() {
  // The lanes test a product that loses its last bit when rounded, a sum that goes wrong if it is
  // rounded to a double first, a product that overflows alone, and denormals.
  const v128_t a = wasm_f32x4_const(0x1.001p0F, 0x1.000002p-24F, 0x1p127F, 0x1p-149F);
  const v128_t b = wasm_f32x4_const(0x1.001p0F, 0x1.fffffcp-1F, 2, 2);
  const v128_t c = wasm_f32x4_const(-1, 0x1.000002p0F, -0x1p127F, 0x1p-149F);
  return equal(wasm_f32x4_relaxed_madd(unknown(a), unknown(b), unknown(c)),
               wasm_f32x4_const(0x1.0008p-11F, 0x1.000002p0F, 0x1p127F, 0x3p-149F));
}

bool dot_of_two_is_exact(DotInputs inputs) {
  return holds_for_extremes(inputs, DotRange::PairsFit, [](v128_t w, v128_t x, int product) {
    return equal(wasm_i16x8_relaxed_dot_i8x16_i7x16(w, x),
                 wasm_i16x8_splat(static_cast<int16_t>(2 * product)));
  });
}

bool dot_of_four_is_exact(DotInputs inputs, DotRange range) {
  return holds_for_extremes(inputs, range, [](v128_t w, v128_t x, int product) {
    // The sum must wrap around.
    const v128_t start = unknown(wasm_i32x4_splat(INT32_MAX));
    return equal(wasm_i32x4_relaxed_dot_i8x16_i7x16_add(w, x, start),
                 wasm_i32x4_add(start, wasm_i32x4_splat(4 * product)));
  });
}

}  // namespace rt::kernels
