// The boxes that a detector proposes, whatever the layout of its outputs.
#pragma once

#include <span>

#include "runtime/tasks/image/outputs.h"

namespace rt::image {

/// A box as an object of one class.
struct Candidate {
  float probability;
  uint32_t row;
  int32_t class_index;
};

struct Box {
  float left, top, right, bottom;
};

/// Fills `buffer` with the best candidates above the threshold that rank below `after`, and gives
/// them in order. Equal probabilities rank by row and then by class.
Result<std::span<Candidate>> next_candidates(const TaskOutputs& outputs, float threshold,
                                             const std::optional<Candidate>& after,
                                             std::span<Candidate> buffer);

/// In pixels of the frame, and not clipped.
Box box_of(const TaskOutputs& outputs, size_t row, const Placement& placement);

}  // namespace rt::image
