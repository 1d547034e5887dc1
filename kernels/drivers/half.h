#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "kernels/drivers/pieces.h"

namespace rt::kernels {

inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

/// A 16-bit float format.
struct Half {
  int fraction_bits, bias;

  explicit Half(Element type)
      : fraction_bits(type == Element::Float16 ? 10 : 7),
        bias(type == Element::Float16 ? 15 : 127) {}

  int infinity() const { return (2 * bias + 1) << fraction_bits; }

  double decode(uint16_t bits) const {
    const int magnitude = bits & 0x7FFF;
    if (magnitude > infinity()) return std::numeric_limits<double>::quiet_NaN();
    const int exponent = std::max(magnitude >> fraction_bits, 1);
    const int units = magnitude - ((exponent - 1) << fraction_bits);
    const double value = magnitude == infinity()
                             ? std::numeric_limits<double>::infinity()
                             : units * power_of_two(exponent - bias - fraction_bits);
    return bits == magnitude ? value : -value;
  }

  uint16_t encode(double value) const {
    if (value != value) return static_cast<uint16_t>(infinity() | 1 << (fraction_bits - 1));
    const auto bits = std::bit_cast<uint64_t>(value);
    const int exponent = std::max(static_cast<int>(bits >> 52 & 0x7FF) - 1023, 1 - bias);
    int magnitude = infinity();
    if (exponent <= bias) {
      // Adding 2^52 rounds to whole units. A carry out of the fraction lands in the exponent.
      const double units = __builtin_fabs(value) * power_of_two(fraction_bits - exponent);
      magnitude =
          static_cast<int>(units + 0x1p52 - 0x1p52) + ((exponent + bias - 1) << fraction_bits);
    }
    return static_cast<uint16_t>(bits >> 63 << 15 | static_cast<uint64_t>(magnitude));
  }
};

}  // namespace rt::kernels
