#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <initializer_list>

namespace rt::image {

/// e^x with the same bits on every target, which the C libraries' expf does not have.
inline float exponential(float x) {
  if (std::isnan(x)) return x;
  if (x < -104) return 0;
  if (x > 89) return INFINITY;
  constexpr double kLn2 = 0.6931471805599453;
  // x = power * ln 2 + rest. With a double's bias, the power is positive and truncation rounds it.
  const int biased = static_cast<int>(static_cast<double>(x) * (1 / kLn2) + 1023.5);
  const double rest = static_cast<double>(x) - (biased - 1023) * kLn2;
  double series = 0;
  for (const double factor :
       {1. / 362880, 1. / 40320, 1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 1. / 2, 1., 1.}) {
    series = series * rest + factor;
  }
  return static_cast<float>(series * std::bit_cast<double>(static_cast<uint64_t>(biased) << 52));
}

}  // namespace rt::image
