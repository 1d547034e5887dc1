// Every set's fused multiply-add, on sums whose right rounding is known from how they are built. An
// emulation that rounds to a double first, or a C library's fmaf() that does, gets them wrong.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/float_kernels.h"
#include "kernels/packing.h"
#include "tests/kernels/every_set.h"

namespace rt::test {
namespace {

using kernels::kPanel;

struct Sum {
  float a, b, c, expected;
};

/// Each sum has a product of its own, and takes the next lane. The other lanes are easy.
void check_sums(const std::vector<Sum>& sums) {
  const auto run = [&](const kernels::Context& context, float* results) {
    for (size_t i = 0; i < sums.size(); ++i) {
      std::array<float, kPanel> b{}, c{};
      b[i % kPanel] = sums[i].b;
      c[i % kPanel] = sums[i].c;
      context.kernels->floating->gemm({.a = &sums[i].a,
                                       .b = b.data(),
                                       .c = c.data(),
                                       .rows = 1,
                                       .panels = 1,
                                       .depth = 1,
                                       .accumulate = true});
      results[i] = c[i % kPanel];
    }
  };
  std::vector<float> expected(sums.size());
  std::ranges::transform(sums, expected.begin(), &Sum::expected);
  check_same(on_every_set<float>(sums.size(), run), expected);
}

/// whole · 2^exponent
float scaled(int whole, int exponent) { return std::ldexp(static_cast<float>(whole), exponent); }

TEST_CASE("a product of nearly half a unit in the last place is rounded the right way") {
  struct Factors {
    int a, b;
    /// The product less 2^32.
    int excess;
  };
  Random random;
  std::vector<Sum> sums;
  // The addend is `units` times 2^unit. With the least unit, it may be denormal.
  const auto add = [&](int units, int unit) {
    for (const Factors half : {Factors{65535, 65537, -1}, {65536, 65536, 0}, {641, 6700417, 1}}) {
      for (const int direction : {-1, 1}) {
        const bool moves = half.excess == 0 ? units % 2 != 0 : half.excess > 0;
        const Sum sum{scaled(direction * half.a, unit / 2), scaled(half.b, unit - unit / 2 - 33),
                      scaled(units, unit), scaled(units + (moves ? direction : 0), unit)};
        sums.insert(sums.end(), {sum, {-sum.a, sum.b, -sum.c, -sum.expected}});
      }
    }
  };
  for (int unit = -149; unit <= 104; ++unit) {
    add(random.integer((1 << 23) + 1, (1 << 24) - 1), unit);
    add((1 << 24) - 1, unit);
  }
  for (int digits = 1; digits <= 23; ++digits) {
    for (const int below : {0, 1, random.integer(0, 1 << (digits - 1))}) {
      add((1 << digits) - below, -149);
    }
  }
  check_sums(sums);
}

TEST_CASE("the least addend decides how a product halfway between two floats is rounded") {
  Random random;
  std::vector<Sum> sums;
  for (int exponent = -90; exponent <= 103; ++exponent) {
    // The product is odd and has 25 bits.
    const int a = random.integer(4096, 5790) | 1, b = random.integer(4096, 5790) | 1;
    for (const int direction : {-1, 1}) {
      sums.push_back({scaled(a, exponent), scaled(b, 0), scaled(direction, -149),
                      scaled(a * b + direction, exponent)});
    }
  }
  check_sums(sums);
}

TEST_CASE("a fused multiply-add gives zeros, infinities and NaN as double arithmetic does") {
  const std::vector<float> values = special_floats();
  std::vector<Sum> sums;
  for (const float a : values) {
    for (const float b : values) {
      for (const float c : values) {
        const auto sum = static_cast<float>(double{a} * b + c);
        if (sum == 0 || !std::isfinite(sum)) sums.push_back({a, b, c, sum});
      }
    }
  }
  check_sums(sums);
}

}  // namespace
}  // namespace rt::test
