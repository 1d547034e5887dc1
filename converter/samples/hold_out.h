#pragma once

#include <memory>
#include <vector>

#include "converter/samples/samples.h"

namespace rt::converter {

struct Split {
  /// Reads the samples that were split, which must outlive it.
  std::unique_ptr<Samples> calibration;
  /// To judge the result by. If `held_out` is false there were too few, and these are the
  /// calibration samples.
  std::vector<Sample> trials;
  bool held_out = false;
};

/// Sets aside up to one sample in `period`, spread evenly over them. From a `sequence` it takes a
/// few unbroken stretches, so that the model's state can build up in each.
Split hold_out(const Samples& samples, bool sequence, size_t period = 4);

}  // namespace rt::converter
