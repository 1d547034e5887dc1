#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The values that a tensor has taken. Its bins are the leading bits of a float, so it needs no
/// range in advance, never rebins, and does not depend on the order of the samples.
class Histogram {
 public:
  /// Takes one sample. It counts only the values that is_ordinary() accepts.
  void add(std::span<const float> values);

  /// The quantization under which the values have the least squared error, with that of clipping
  /// counted several times. It allows for a new sample that goes beyond all those seen.
  Quantization best_quantization() const;

 private:
  static constexpr int kFractionBits = 6;
  /// The bins of one sign and exponent.
  using Octave = std::array<uint64_t, 1 << kFractionBits>;

  std::array<std::unique_ptr<Octave>, 512> octaves_;
  /// For the negative and the positive end: the largest magnitudes of the few samples that reached
  /// furthest, in falling order.
  std::array<std::array<float, 4>, 2> extremes_{};
  size_t samples_ = 0;
};

/// Spreads the 256 steps over a range that contains 0, and makes 0 one of them.
Quantization quantization_for(float min, float max);

}  // namespace rt::converter
