#include "kernels/generic/soft_fma.h"

#include <doctest/doctest.h>

#include <cmath>

#include "tests/kernels/every_set.h"

namespace rt::test {
namespace {

void check_fma(float a, float b, float c) {
  const float actual = kernels::soft_fma(a, b, c);
  const float expected = __builtin_fmaf(a, b, c);
  if (!same_bits(actual, expected)) FAIL(a, " * ", b, " + ", c, " is ", actual, ", not ", expected);
}

TEST_CASE("the fused multiply-add in software takes every kind of float") {
  const std::vector<float> values = special_floats();
  for (const float a : values) {
    for (const float b : values) {
      for (const float c : values) check_fma(a, b, c);
    }
  }
  // Rounding to a double first would make this a tie.
  CHECK(kernels::soft_fma(0x1.001p0F, 0x1.001p0F, 0x1p-100F) == 0x1.002002p0F);
}

TEST_CASE("the fused multiply-add in software rounds once, at ties and where terms cancel") {
  Random random;
  // Few digits make ties likely.
  const auto number = [&](int exponent) {
    const int digits = random.integer(0, 1) == 0 ? 24 : random.integer(1, 14);
    const int whole = random.integer(1 - (1 << digits), (1 << digits) - 1);
    return std::ldexp(static_cast<float>(whole), exponent - digits);
  };
  for (int trial = 0; trial < 50000; ++trial) {
    const int left = random.integer(-149, 128), right = random.integer(-60, 60);
    const float a = number(left), b = number(right);
    check_fma(a, b, number(left + right + random.integer(-70, 40)));
    check_fma(a, b, -(a * b));
  }
}

}  // namespace
}  // namespace rt::test
