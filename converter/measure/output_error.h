// How far an output is from the source model's, by the figure that users know for its kind.
//
// Scores: the KL divergence between the softmaxes of two rows. A sure row hides any error, and a
// few samples may hold no close call. So the figure is at least what it would be if a quarter of
// the rows had their two best classes tied.
//
// Features: one less the cosine between two rows.
//
// Values: the mean squared difference over the variance. Over a whole tensor that would let large
// channels hide small ones, as boxes in pixels hide scores, and would count the distance between
// channels as signal. So it is also taken for each channel by itself and averaged, with each axis
// in turn as that of the channels, and the worst counts.
//
// A detector gives a box for each row of its scores, and most of those rows find nothing. Nobody
// reads their boxes, which a slight error can move anywhere. So a box counts by how sure its row is
// of a find, and a box that is far off counts as lost, however far that is. The divergence of all
// rows is shared among the finds, since in a mean over the rows the background would hide it.
//
// The scores of a CTC model are compared as in transcript.h, by the divergence for each token.
//
// All three grow with the square of a small difference, so those of independent causes add up.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "converter/ir/constant.h"
#include "converter/measure/transcript.h"
#include "converter/options.h"

namespace rt::converter {

/// No error counts as more than this. It is also that of a wrong shape, or of a new NaN.
inline constexpr double kWorstError = 100;

/// Of one sample.
struct Difference {
  /// By the output's kind.
  double error = kWorstError;
  /// The mean squared difference over the variance of the whole output, whatever the kind.
  double squared = kWorstError;
  /// For scores, the share of rows whose best class is the same.
  double agreement = 0;
  /// For scores and features, how many rows were compared. Over several samples, their sum.
  double rows = 0;
};

/// What the source model gave for one output on some samples. Elements that are not finite there,
/// as those that a mask hides, are not compared.
class ExpectedOutput {
 public:
  ExpectedOutput(std::vector<Constant> tensors, OutputKind kind);

  /// If this holds a box for each row of those scores, and most rows have the same best class,
  /// which is then the background, the two are judged as a detector's.
  void pair_with_scores(ExpectedOutput& scores);
  /// Judges scores by their transcripts if they look like a CTC model's, and are no detector's.
  void try_as_transcripts();
  bool has_transcripts() const { return !transcripts_.empty(); }

  Difference compare(size_t sample, const TensorView& actual) const;
  /// Whether any element is finite and the samples differ, so that an error would show.
  bool varies() const { return varies_; }
  /// How many elements are compared, in all samples together.
  double count() const { return count_; }

 private:
  /// A way to divide a tensor into channels.
  struct Division {
    /// One past the rank leaves the tensor whole.
    size_t axis;
    /// For each channel, what its mean squared difference is multiplied by.
    std::vector<double> weights;
  };

  std::vector<Constant> tensors_;
  OutputKind kind_;
  bool varies_ = false;
  double count_ = 0;
  /// The first leaves the tensor whole.
  std::vector<Division> divisions_;
  /// By sample and box, with a mean of 1. Empty if all elements count alike.
  std::vector<std::vector<double>> box_weights_;
  /// Of a detector's rows of scores, the share that find something.
  std::optional<double> share_of_finds_;
  /// By sample. Empty unless the scores are read as transcripts.
  std::vector<Transcripts> transcripts_;
  /// Of a sample, on average.
  double tokens_ = 0;
};

/// Whether the tensors hold the probabilities of something rare, which too few of them show.
bool finds_too_little(std::span<const Constant> tensors);

}  // namespace rt::converter
