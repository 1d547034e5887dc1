// The features of transformers' WhisperFeatureExtractor, as nodes of the graph.
#pragma once

#include "converter/ir/graph.h"

namespace rt::converter::hub {

struct LogMel {
  int sampling_rate = 0;
  /// In samples: the length of a frame, and the step from one to the next.
  int frame = 0, hop = 0;
  int bins = 0;
};

/// From samples [1, N] to [1, window / hop, bins], for an even frame that is shorter than the
/// window. The window is the least that N can be, and any more samples are margins on its two
/// sides. No part of it is a layer, so all of it stays in float.
Value log_mel(Value samples, const LogMel& settings);

}  // namespace rt::converter::hub
