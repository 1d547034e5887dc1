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

Json rope_settings(const Json& config) {
  return config["rope_scaling"].or_else(config["rope_parameters"]);
}

Json rope_kind(const Json& settings) { return settings["rope_type"].or_else(settings["type"]); }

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

int trained_positions(const Json& config) {
  // The least default of any of the architectures.
  const int declared = config["max_position_embeddings"].count(2048);
  const Json settings = rope_settings(config);
  const std::string kind = rope_kind(settings).text("default");
  if (kind != "linear" && kind != "yarn") return declared;
  // With these kinds, a config.json often keeps the length from before the stretch.
  const double stretched = original_context(config, settings) * settings["factor"].positive(1);
  return static_cast<int>(std::clamp<double>(stretched, declared, std::numeric_limits<int>::max()));
}

Rope read_rope(const Json& config, int head_size, int context) {
  if (const int limit = trained_positions(config); context > limit) {
    fail(
        "a context of {0} tokens passes the {1} positions that the model was trained on "
        "('max_position_embeddings' in config.json); use --context {1} or less",
        context, limit);
  }
  const Json settings = rope_settings(config);
  const auto setting = [&](const std::string& key) { return settings[key].or_else(config[key]); };
  if (settings["full_attention"] || settings["sliding_attention"]) {
    settings.refuse("the same for every type of layer");
  }
  if (setting("partial_rotary_factor").number(1) != 1) {
    setting("partial_rotary_factor").refuse("1 in this architecture");
  }
  const double base = setting("rope_theta").number(10000);
  if (base <= 1) setting("rope_theta").refuse("above 1");

  Rope rope;
  for (int i = 0; i < head_size / 2; ++i) {
    rope.frequencies.push_back(std::pow(base, -2.0 * i / head_size));
  }
  const Json kind = rope_kind(settings);
  const std::string name = kind.text("default");
  if (name == "linear") {
    for (double& frequency : rope.frequencies) frequency /= settings["factor"].positive();
  } else if (name == "llama3") {
    stretch_llama3(rope, config, settings);
  } else if (name == "yarn") {
    stretch_yarn(rope, config, settings, {.head_size = head_size, .base = base});
  } else if (name != "default" && name != "dynamic") {
    // Within the trained positions, dynamic RoPE is the default one.
    kind.refuse("a supported kind of RoPE: default, linear, dynamic, llama3 or yarn");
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
