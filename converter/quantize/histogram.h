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
  /// Counts only the values that is_ordinary() accepts.
  void add(std::span<const float> values);

  /// The least and the greatest value, with 0 always between them.
  float min() const { return min_; }
  float max() const { return max_; }

  /// The quantization under which the values have the least squared error, with that of clipping
  /// counted several times.
  Quantization best_quantization() const;

 private:
  static constexpr int kFractionBits = 6;
  /// The bins of one sign and exponent.
  using Octave = std::array<uint64_t, 1 << kFractionBits>;

  std::array<std::unique_ptr<Octave>, 512> octaves_;
  float min_ = 0, max_ = 0;
};

/// Spreads the 256 steps over a range that contains 0, and makes 0 one of them.
Quantization quantization_for(float min, float max);

}  // namespace rt::converter
