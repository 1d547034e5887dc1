// Inputs that arithmetic tends to trip over.
#pragma once

#include <array>

#include "tests/converter/support/run_graph.h"

namespace rt::test {

enum class Special {
  Zeros,
  NegativeZeros,
  Equal,
  AllNan,
  AllInfinite,
  AllNegativeInfinite,
  /// Finite, but a sum of two overflows.
  Huge,
  OneNan,
  OneInfinite,
  /// A quarter of the elements are NaNs, infinities, huge or zeros, of both signs.
  Mixed,
};
inline constexpr std::array kSpecials = {Special::Zeros,       Special::NegativeZeros,
                                         Special::Equal,       Special::AllNan,
                                         Special::AllInfinite, Special::AllNegativeInfinite,
                                         Special::Huge,        Special::OneNan,
                                         Special::OneInfinite, Special::Mixed};

/// Changes the float32 tensors, and leaves the others.
Tensors with_special_values(Tensors inputs, Special special);

}  // namespace rt::test
