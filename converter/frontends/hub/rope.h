// The angles of rotary position embedding, under each way of stretching it to a longer context.
#pragma once

#include <string>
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

/// How an architecture's config.json describes its RoPE.
enum class RopeDialect : uint8_t {
  Llama,
  /// It may turn only a part of each head, and has older names for LongRoPE.
  Phi3,
  /// The layers with a sliding window have settings of their own.
  Gemma3,
};

/// The keys of config.json that the functions below read, separated by spaces.
std::string rope_keys(RopeDialect dialect);

/// How many positions the model was trained on, or its RoPE is stretched to.
int trained_positions(const Json& config, RopeDialect dialect = RopeDialect::Llama);

/// As config.json sets it, for a layer with a `sliding` window or without. Refuses a `context`
/// beyond the trained positions.
Rope read_rope(const Json& config, int head_size, int context,
               RopeDialect dialect = RopeDialect::Llama, bool sliding = false);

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
