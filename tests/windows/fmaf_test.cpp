#include <doctest/doctest.h>
#include <immintrin.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>

namespace {

[[gnu::target("fma")]] float by_instruction(float a, float b, float c) {
  return _mm_cvtss_f32(_mm_fmadd_ss(_mm_set_ss(a), _mm_set_ss(b), _mm_set_ss(c)));
}

bool is_exact(float a, float b, float c) {
  const float got = std::fma(a, b, c), wanted = by_instruction(a, b, c);
  if (std::isnan(wanted)) return std::isnan(got);
  return std::bit_cast<uint32_t>(got) == std::bit_cast<uint32_t>(wanted);
}

TEST_CASE("fmaf gives what the instruction gives" * doctest::skip(!__builtin_cpu_supports("fma"))) {
  using Limits = std::numeric_limits<float>;
  const float edges[] = {0.0F,          Limits::denorm_min(), Limits::min(),      1.0F,
                         Limits::max(), Limits::infinity(),   Limits::quiet_NaN()};
  int wrong = 0;
  const auto check = [&](float a, float b, float c) {
    wrong += !is_exact(a, b, c) + !is_exact(-a, b, c) + !is_exact(a, b, -c) + !is_exact(-a, b, -c);
  };
  for (const float a : edges) {
    for (const float b : edges) {
      for (const float c : edges) check(a, b, c);
    }
  }
  std::mt19937 random(1);
  const auto any = [&] { return std::bit_cast<float>(static_cast<uint32_t>(random())); };
  for (int i = 0; i < 200'000; ++i) {
    const float a = any(), b = any(), c = any();
    check(a, b, c);
    check(a, b, a * b);
    // The product is a hair below half a unit of c, so the sum is a tie once rounded to a double.
    // That goes for a denormal c too.
    const float unit = std::nextafter(std::abs(c), Limits::infinity()) - std::abs(c);
    check(0x1p-31F * (1 + 0x1p-23F), 0x1p30F * unit * (1 - 0x1p-23F), c);
  }
  CHECK(wrong == 0);
}

}  // namespace
