// How far a quantized model's output is from the float model's, in a way that users would notice.
//
// The error is the root-mean-square difference over the standard deviation of the float values.
// Over a whole tensor that would let large channels hide small ones, as boxes in pixels hide
// scores, and as a sure background hides the few objects. So it is also taken for each channel by
// itself and averaged, with each axis in turn as that of the channels, and the worst figure counts.
//
// Logits and features are read a row at a time, and what matters is the error beside the row's
// peak. So theirs is divided by the number of deviations by which that peak typically stands out: 1
// for two classes, and at most 6. A probability is read against a threshold, and its error gathers
// in the doubtful cases that lie there, so it counts double.
#pragma once

#include <optional>
#include <span>

#include "converter/ir/constant.h"

namespace rt::converter {

/// A float tensor of the float model, and the same of the quantized one.
struct OutputPair {
  const Constant* expected;
  const Constant* actual;
};

/// No error counts as more than this. It is also that of a wrong shape, or of a new NaN.
inline constexpr double kWorstError = 10;

/// Takes one pair for each sample.
double output_error(std::span<const OutputPair> pairs);

/// The share of rows whose greatest element is the same one. A single probability is compared with
/// a half instead.
double top_agreement(std::span<const OutputPair> pairs);

/// Whether the expected values are scores of something rare, which too few of the samples show.
bool finds_too_little(std::span<const OutputPair> pairs);

/// Whether the rows look like scores of classes: one row for each sample, or rows of probabilities.
bool has_classes(std::span<const OutputPair> pairs);

}  // namespace rt::converter
