#include "tests/converter/support/special_values.h"

#include <bit>
#include <cmath>

namespace rt::test {
namespace {

constexpr float kNearLargest = 3e38F;

float replacement(float x, bool chosen, Special special, Random& random) {
  // The second NaN is negative, signals, and has a payload.
  const std::array mixed = {NAN,          std::bit_cast<float>(0xff801234),
                            INFINITY,     -INFINITY,
                            kNearLargest, -kNearLargest,
                            0.0F,         -0.0F};
  switch (special) {
    case Special::Zeros: return 0;
    case Special::NegativeZeros: return -0.0F;
    case Special::Equal: return 0.7F;
    case Special::AllNan: return NAN;
    case Special::AllInfinite: return INFINITY;
    case Special::AllNegativeInfinite: return -INFINITY;
    case Special::Huge: return std::copysign(kNearLargest, x);
    case Special::OneNan: return chosen ? NAN : x;
    case Special::OneInfinite: return chosen ? std::copysign(INFINITY, x) : x;
    case Special::Mixed: return random.integer(0, 3) == 0 ? mixed[random.integer(0, 7)] : x;
  }
  return x;
}

}  // namespace

Tensors with_special_values(Tensors inputs, Special special) {
  Random random;
  for (Constant& input : inputs) {
    if (input.dtype() != DType::Float32 || input.elements() == 0) continue;
    const std::span<float> values = input.as<float>();
    const float* chosen = &values[random.integer(0, static_cast<int>(values.size()) - 1)];
    for (float& x : values) x = replacement(x, &x == chosen, special, random);
  }
  return inputs;
}

}  // namespace rt::test
