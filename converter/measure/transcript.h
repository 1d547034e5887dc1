// A model that is trained with CTC gives scores for each frame of a sound or of a line of print.
// Its transcript is the best classes, with repeats merged and blanks left out. Training does not
// say which frame a token should take, so the least error moves tokens by a frame or two. The
// scores of those frames then differ entirely, and the transcript not at all.
//
// So what is compared is the probability of whole transcripts, each summed over its alignments.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "converter/ir/constant.h"

namespace rt::converter {

/// The blank, if these logits look like CTC's: one class takes many of the frames, and the others
/// come in brief spikes.
std::optional<size_t> find_blank(std::span<const Constant> logits);

/// The transcripts that the logits of one sample make likely.
class Transcripts {
 public:
  Transcripts(const Constant& logits, size_t blank);

  /// An estimate of the KL divergence of the transcripts of other logits from these. They must have
  /// the same shape.
  double divergence(std::span<const float> logits) const;
  /// Of a transcript, on average.
  double length() const;

 private:
  struct Draw {
    /// CTC's states: the tokens, with a blank before, between and after them.
    std::vector<size_t> classes;
    /// By frame: the state that was drawn.
    std::vector<size_t> states;
    double log_probability = 0;
  };

  double log_probability(const Draw& draw, std::span<const float> log_softmax) const;

  size_t columns_;
  std::vector<Draw> draws_;
};

}  // namespace rt::converter
