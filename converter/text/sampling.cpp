#include "converter/text/sampling.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "converter/warning.h"

namespace rt::converter {
namespace {

void warn_of_unapplied(const Json& config, const char* file) {
  // Each has the number at which it does nothing. An empty list does nothing either.
  constexpr std::array<std::pair<const char*, double>, 17> kSettings = {
      {{"num_beams", 1},
       {"min_p", 0},
       {"typical_p", 1},
       {"epsilon_cutoff", 0},
       {"eta_cutoff", 0},
       {"penalty_alpha", 0},
       {"no_repeat_ngram_size", 0},
       {"encoder_repetition_penalty", 1},
       {"min_length", 0},
       {"min_new_tokens", 0},
       {"forced_bos_token_id", -1},
       {"forced_eos_token_id", -1},
       {"bad_words_ids", -1},
       {"suppress_tokens", -1},
       {"begin_suppress_tokens", -1},
       {"sequence_bias", -1},
       {"stop_strings", -1}}};
  std::vector<const char*> names;
  for (const auto& [name, neutral] : kSettings) {
    const Json value = config[name];
    if (value.items().empty()) continue;
    if (value.is_list() || value.is_text() || value.is_object() || value.number() != neutral) {
      names.push_back(name);
    }
  }
  if (names.empty()) return;
  warn("{} sets {}, which librt does not apply, so its text may differ from that of transformers",
       file, fmt::join(names, ", "));
}

double read_number(const Json& value, double least, double most, double fallback) {
  const double number = value.number(fallback);
  if (!(number >= least && number <= most)) value.refuse(fmt::format("from {} to {}", least, most));
  return number;
}

}  // namespace

std::string read_sampler_options(const hub::Folder& folder) {
  // Older folders have these settings in config.json.
  const char* file =
      folder.has("generation_config.json") ? "generation_config.json" : "config.json";
  const Json config = folder.json(file);
  warn_of_unapplied(config, file);
  const double penalty = read_number(config["repetition_penalty"], 1e-6, 1e6, 1);
  if (!config["do_sample"].flag(false)) {
    return penalty == 1 ? "" : fmt::format(R"({{"repetition_penalty":{}}})", penalty);
  }
  // The fallbacks are those of transformers. Some folders write -1 for a top-k that keeps all.
  const int64_t top_k = config["top_k"] ? config["top_k"].integer(-1, INT32_MAX) : 50;
  return fmt::format(R"({{"temperature":{},"top_k":{},"top_p":{},"repetition_penalty":{}}})",
                     read_number(config["temperature"], 0, 1e6, 1), std::max<int64_t>(top_k, 0),
                     read_number(config["top_p"], 0, 1, 1), penalty);
}

}  // namespace rt::converter
