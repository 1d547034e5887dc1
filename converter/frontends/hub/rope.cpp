#include "converter/frontends/hub/rope.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "converter/error.h"

namespace rt::converter::hub {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr double kLargestFactor = std::numeric_limits<float>::max();

/// Goes from the frequency itself at a share of 0 or less to 1 / factor of it at 1 or more.
double slowed(double frequency, double factor, double share) {
  return std::lerp(frequency, frequency / factor, std::clamp(share, 0.0, 1.0));
}

Json rope_settings(const Json& config, RopeDialect dialect, bool sliding) {
  Json current = config["rope_parameters"];
  if (dialect == RopeDialect::Gemma3) {
    if (current["rope_type"] || current["rope_theta"])
      current.refuse("given for each type of layer");
    if (sliding) return current["sliding_attention"];
    current = current["full_attention"];
  }
  return config["rope_scaling"].or_else(current);
}

Json rope_kind(const Json& settings) { return settings["rope_type"].or_else(settings["type"]); }

std::string kind_name(const Json& settings, RopeDialect dialect) {
  const std::string name = rope_kind(settings).text("default");
  return dialect == RopeDialect::Phi3 && (name == "su" || name == "yarn") ? "longrope" : name;
}

double read_base(const Json& config, const Json& settings, RopeDialect dialect, bool sliding) {
  Json given = settings["rope_theta"];
  double usual = 10000;
  if (dialect == RopeDialect::Gemma3 && sliding) {
    given = given.or_else(config["rope_local_base_freq"]);
  } else if (dialect == RopeDialect::Gemma3) {
    given = given.or_else(config["rope_parameters"]["full_attention"]["rope_theta"])
                .or_else(config["rope_theta"]);
    usual = 1e6;
  } else {
    given = given.or_else(config["rope_theta"]);
  }
  if (given.number(usual) <= 1) given.refuse("above 1");
  return given.number(usual);
}

/// How many elements of a head turn.
int turning_size(const Json& config, const Json& settings, RopeDialect dialect, int head_size) {
  const Json given = settings["partial_rotary_factor"].or_else(config["partial_rotary_factor"]);
  const double share = given.number(1);
  if (share == 1) return head_size;
  if (dialect != RopeDialect::Phi3) given.refuse("1 in this architecture");
  const int size = static_cast<int>(head_size * std::clamp(share, 0.0, 1.0));
  if (share > 1 || size == 0 || size % 2 != 0) given.refuse("a share that leaves whole pairs");
  return size;
}

double original_context(const Json& config, const Json& settings) {
  const std::string key = "original_max_position_embeddings";
  return config[key].or_else(settings[key]).or_else(config["max_position_embeddings"]).positive();
}

void stretch_llama3(Rope& rope, const Json& config, const Json& settings) {
  const double factor = settings["factor"].positive();
  const double low = settings["low_freq_factor"].positive();
  const double high = settings["high_freq_factor"].positive();
  if (high < low) settings["high_freq_factor"].refuse("at least 'low_freq_factor'");
  const double context = original_context(config, settings);
  for (double& frequency : rope.frequencies) {
    const double turns = context * frequency / kTurn;
    frequency = slowed(frequency, factor, turns <= low ? 1 : (high - turns) / (high - low));
  }
}

/// A text that outgrows the original context takes other factors for all of its tokens, those in
/// the cache included. So only the factors for short texts are used, and the context ends there.
void stretch_longrope(Rope& rope, const Json& config, const Json& settings) {
  const std::vector<Json> factors = settings["short_factor"].list();
  if (factors.size() != rope.frequencies.size()) {
    settings["short_factor"].refuse(fmt::format("{} numbers", rope.frequencies.size()));
  }
  for (size_t i = 0; i < factors.size(); ++i) rope.frequencies[i] /= factors[i].positive();
  const double context = original_context(config, settings);
  const double factor = settings["factor"] ? settings["factor"].positive()
                                           : config["max_position_embeddings"].positive() / context;
  rope.attention_factor = settings["attention_factor"].number(
      factor <= 1 ? 1 : std::sqrt(1 + std::log(factor) / std::log(context)));
}

double yarn_attention_factor(const Json& settings, double factor) {
  const auto growth = [&](double rate) {
    return factor <= 1 ? 1 : 0.1 * rate * std::log(factor) + 1;
  };
  const double above = settings["mscale"].number(0);
  const double below = settings["mscale_all_dim"].number(0);
  return settings["attention_factor"].number(
      above != 0 && below != 0 ? growth(above) / growth(below) : growth(1));
}

void stretch_yarn(Rope& rope, const Json& config, const Json& settings, Yarn yarn) {
  yarn.original_context = original_context(config, settings);
  yarn.beta_fast = settings["beta_fast"].positive(yarn.beta_fast);
  yarn.beta_slow = settings["beta_slow"].positive(yarn.beta_slow);
  yarn.truncate = settings["truncate"].flag(yarn.truncate);
  const double factor = settings["factor"]
                            ? settings["factor"].positive()
                            : config["max_position_embeddings"].positive() / yarn.original_context;
  const auto [low, high] = correction_ramp(yarn);
  for (double pair = 0; double& frequency : rope.frequencies) {
    frequency = slowed(frequency, factor, (pair++ - low) / (high - low));
  }
  rope.attention_factor = yarn_attention_factor(settings, factor);
}

}  // namespace

Ramp correction_ramp(const Yarn& yarn) {
  const auto pair_that_turns = [&](double times) {
    return yarn.head_size * std::log(yarn.original_context / (times * kTurn)) /
           (2 * std::log(yarn.base));
  };
  Ramp ramp = {pair_that_turns(yarn.beta_fast), pair_that_turns(yarn.beta_slow)};
  if (yarn.truncate) ramp = {std::floor(ramp.low), std::ceil(ramp.high)};
  // The bound is the size of a head, not its number of pairs: models were trained that way.
  ramp = {std::max(ramp.low, 0.0), std::min(ramp.high, yarn.head_size - 1.0)};
  if (ramp.low == ramp.high) ramp.high += 0.001;
  return ramp;
}

std::string rope_keys(RopeDialect dialect) {
  const std::string shared =
      "max_position_embeddings original_max_position_embeddings partial_rotary_factor "
      "rope_parameters rope_scaling rope_theta";
  return shared + (dialect == RopeDialect::Gemma3 ? " rope_local_base_freq" : "");
}

int trained_positions(const Json& config, RopeDialect dialect) {
  // The least default of any of the architectures.
  const int declared = config["max_position_embeddings"].count(2048);
  const Json settings = rope_settings(config, dialect, /*sliding=*/false);
  const std::string kind = kind_name(settings, dialect);
  if (kind == "longrope") {
    return static_cast<int>(std::clamp<double>(original_context(config, settings), 1, declared));
  }
  if (kind != "linear" && kind != "yarn") return declared;
  // With these kinds, a config.json often keeps the length from before the stretch.
  const double stretched = original_context(config, settings) * settings["factor"].positive(1);
  return static_cast<int>(std::clamp<double>(stretched, declared, std::numeric_limits<int>::max()));
}

Rope read_rope(const Json& config, int head_size, int context, RopeDialect dialect, bool sliding) {
  const Json settings = rope_settings(config, dialect, sliding);
  const std::string name = kind_name(settings, dialect);
  if (const int limit = trained_positions(config, dialect); context > limit) {
    if (name == "longrope") {
      fail(
          "past {0} tokens, LongRoPE changes the angles of the keys that are already in the cache; "
          "use --context {0} or less",
          limit);
    }
    fail(
        "a context of {0} tokens passes the {1} positions that the model was trained on "
        "('max_position_embeddings' in config.json); use --context {1} or less",
        context, limit);
  }
  if (settings["full_attention"] || settings["sliding_attention"]) {
    settings.refuse("the same for every type of layer");
  }
  const int size = turning_size(config, settings, dialect, head_size);
  const double base = read_base(config, settings, dialect, sliding);

  Rope rope;
  for (int i = 0; i < size / 2; ++i) rope.frequencies.push_back(std::pow(base, -2.0 * i / size));
  if (name == "linear") {
    for (double& frequency : rope.frequencies) frequency /= settings["factor"].positive();
  } else if (name == "llama3") {
    stretch_llama3(rope, config, settings);
  } else if (name == "yarn") {
    stretch_yarn(rope, config, settings, {.head_size = size, .base = base});
  } else if (name == "longrope") {
    stretch_longrope(rope, config, settings);
  } else if (name != "default" && name != "dynamic") {
    // Within the trained positions, dynamic RoPE is the default one.
    rope_kind(settings).refuse(
        "a supported kind of RoPE: default, linear, dynamic, llama3, yarn or longrope");
  }
  const auto is_usable = [](double x) { return std::abs(x) < kLargestFactor; };
  if (!is_usable(rope.attention_factor) || !std::ranges::all_of(rope.frequencies, is_usable)) {
    settings.refuse("settings that give finite angles and factors");
  }
  return rope;
}

RopeTables tabulate(const Rope& rope, int context) {
  const Shape shape = {1, context, std::ssize(rope.frequencies)};
  RopeTables tables = {{DType::Float32, shape}, {DType::Float32, shape}};
  float* cosine = tables.cosines.as<float>().data();
  float* sine = tables.sines.as<float>().data();
  for (int position = 0; position < context; ++position) {
    for (const double frequency : rope.frequencies) {
      *cosine++ = static_cast<float>(std::cos(position * frequency) * rope.attention_factor);
      *sine++ = static_cast<float>(std::sin(position * frequency) * rope.attention_factor);
    }
  }
  return tables;
}

}  // namespace rt::converter::hub
