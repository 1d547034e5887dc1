// The angles of rotary position embedding, under each way of stretching it to a longer context.
#pragma once

#include <vector>

#include "converter/frontends/json.h"
#include "converter/ir/constant.h"

namespace rt::converter::hub {

struct Rope {
  /// For each pair of a head, its angle per position.
  std::vector<double> frequencies;
  /// Multiplies the cosines and the sines.
  double attention_factor = 1;
};

/// How many positions the model was trained on, or its RoPE is stretched to.
int trained_positions(const Json& config);

/// As config.json sets it. Refuses a `context` beyond the trained positions.
Rope read_rope(const Json& config, int head_size, int context);

/// Each is [1, context, pairs]. As matrices they would pass for embeddings, and be stored in int8.
struct RopeTables {
  Constant cosines, sines;
};
RopeTables tabulate(const Rope& rope, int context);

/// YaRN keeps the frequencies of the pairs up to `low`, divides those from `high` on by its factor,
/// and blends the two in between.
struct Ramp {
  double low = 0;
  double high = 0;
};
struct Yarn {
  int head_size = 0;
  double base = 0;
  double original_context = 0;
  /// How often the pairs at the two ends of the ramp turn within the original context.
  double beta_fast = 32;
  double beta_slow = 1;
  /// Whether the ramp widens to whole pairs.
  bool truncate = true;
};
Ramp correction_ramp(const Yarn& yarn);

}  // namespace rt::converter::hub
