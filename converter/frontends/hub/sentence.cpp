#include "converter/frontends/hub/sentence.h"

#include <algorithm>
#include <array>

#include "converter/error.h"
#include "converter/frontends/hub/checkpoint.h"
#include "converter/frontends/hub/settings.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/reductions.h"
#include "converter/lower/shapes.h"

namespace rt::converter::hub {
namespace {

namespace fs = std::filesystem;

// Below, x is [B, T, C], and the weights of its tokens are [B, T, 1].

Value sum(Value x) { return reduce(Reduction::Sum, x, {1}, false); }
Value total(Value weights) { return lower::maximum(sum(weights), scalar_like(weights, 1e-9)); }
Value mean(Value x, Value weights) { return sum(x * weights) / total(weights); }

/// 1 for the first token, 2 for the second, and so on.
Value ranks(Value x) {
  return cast(lower::positions(x.graph(), x.size(1), 1, 3), DType::Float32) + 1;
}

struct Pooling {
  /// A config either lists names under `pooling_mode`, or sets a flag for each.
  std::string_view name, flag;
  Value (*pool)(Value x, Value weights);
};

/// In the order in which the results of several flags are joined.
constexpr std::array kPoolings = {
    Pooling{"cls", "pooling_mode_cls_token",
            [](Value x, Value) { return lower::slice_at(x, 1, 0); }},
    Pooling{"max", "pooling_mode_max_tokens",
            [](Value x, Value weights) {
              const Value seen = select(cast(weights, DType::Bool), x, scalar_like(x, -1e9));
              return reduce(Reduction::Max, seen, {1}, false);
            }},
    Pooling{"mean", "pooling_mode_mean_tokens", mean},
    Pooling{"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens",
            [](Value x, Value weights) { return sum(x * weights) / lower::sqrt(total(weights)); }},
    Pooling{"weightedmean", "pooling_mode_weightedmean_tokens",
            [](Value x, Value weights) { return mean(x, weights * ranks(x)); }},
    Pooling{"lasttoken", "pooling_mode_lasttoken", [](Value x, Value weights) {
              const Value last = reduce(Reduction::Max, weights * ranks(x), {1}, true);
              return sum(x * cast(lower::equal(ranks(x), last), DType::Float32));
            }}};

Value pool(const Json& config, Value states, Value mask) {
  const Value weights = unsqueeze(cast(mask, DType::Float32), 2);
  std::vector<Value> parts;
  for (const Json& mode : config["pooling_mode"].items()) {
    const auto* const found = std::ranges::find(kPoolings, mode.text(), &Pooling::name);
    if (found == kPoolings.end()) {
      mode.refuse("cls, max, mean, mean_sqrt_len_tokens, weightedmean or lasttoken");
    }
    parts.push_back(found->pool(states, weights));
  }
  if (!parts.empty()) return concat(parts, 1);
  for (const Pooling& pooling : kPoolings) {
    if (config[std::string(pooling.flag)].flag(false)) {
      parts.push_back(pooling.pool(states, weights));
    }
  }
  return parts.empty() ? mean(states, weights) : concat(parts, 1);
}

/// From "torch.nn.modules.activation.Tanh" to "Tanh".
std::string class_name(const std::string& path) { return path.substr(path.rfind('.') + 1); }

/// A module after the pooling can be told to work on the tokens' states, or to give another output.
void require_sentence_ports(const Json& config) {
  require_usual(config, {{"module_input_name", R"("sentence_embedding")"},
                         {"module_output_name", R"("sentence_embedding")"}});
}

Value dense(const Folder& folder, const fs::path& subfolder, Value x) {
  const Json config = folder.json(subfolder / "config.json");
  require_sentence_ports(config);
  const std::string function = class_name(config["activation_function"].text("Tanh"));
  if (function != "Tanh" && function != "Identity") {
    config["activation_function"].refuse("Tanh or Identity");
  }
  Checkpoint weights(folder, subfolder, x.graph());
  const int width = config["out_features"].count();
  Value y = weights.linear("linear", x, width, config["bias"].flag(true));
  if (function == "Tanh") y = unary(UnaryFunction::Tanh, y);
  if (config["use_residual"].flag(false)) {
    y = y + (x.size(-1).value() == width ? x : weights.linear("residual", x, width, false));
  }
  weights.require_all_used();
  return y;
}

}  // namespace

Json read_sentence_config(const Folder& folder) {
  Json config = folder.optional_json("sentence_bert_config.json");
  for (const char* kind :
       {"roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet"}) {
    if (!config) config = folder.optional_json(fmt::format("sentence_{}_config.json", kind));
  }
  return config;
}

SentenceModules::SentenceModules(const Folder& folder)
    : folder_(folder), config_(read_sentence_config(folder)) {
  for (const Json& module : folder.optional_json("modules.json").items()) {
    if (class_name(module["type"].text()) != "Transformer" || !modules_.empty()) {
      modules_.push_back(module);
    }
  }
  for (const char* key : {"model_args", "model_kwargs", "config_args", "config_kwargs",
                          "tokenizer_args", "processor_kwargs"}) {
    require_usual(config_,
                  {{key, "{}", "move these settings into config.json or tokenizer_config.json"}});
  }
  if (modules_.empty()) return;
  require_usual(config_,
                {{"transformer_task", R"("feature-extraction")"},
                 {"module_output_name", R"("token_embeddings")"},
                 {"modality_config",
                  R"({"text":{"method":"forward","method_output_name":"last_hidden_state"}})"},
                 {"processing_kwargs", "{}"},
                 {"query_length", "null"},
                 {"document_length", "null"},
                 {"query_expansion", "null"}});
}

bool SentenceModules::leaves_out_prompt() const {
  if (!has_pooling() || class_name(modules_[0]["type"].text()) != "Pooling") return false;
  const Json config = folder_.json(fs::path(modules_[0]["path"].text()) / "config.json");
  if (config["include_prompt"].flag(true)) return false;
  // Releases of sentence-transformers disagree on which token is then the first.
  if (config["pooling_mode_cls_token"].flag(false) ||
      std::ranges::any_of(config["pooling_mode"].items(),
                          [](const Json& mode) { return mode.text() == "cls"; })) {
    config["include_prompt"].refuse("true if the first token is pooled", "remove the key");
  }
  return true;
}

int SentenceModules::longest_text(int positions) const {
  if (const Json given = config_["max_seq_length"]) return std::min(given.count(), positions);
  const Json tokenizer = folder_.optional_json("tokenizer_config.json");
  const Json limit = tokenizer["model_max_length"].or_else(tokenizer["max_len"]);
  // A tokenizer without a limit has a huge one, which is no integer to the parser.
  return limit.number(positions) < positions ? limit.count() : positions;
}

Value SentenceModules::embed(Value states, Value mask) const {
  Value x;
  for (const Json& module : modules_) {
    const std::string type = class_name(module["type"].text());
    const fs::path subfolder = module["path"].text();
    states.graph().origin = type;
    if (type == "Pooling" && !x) {
      x = pool(folder_.json(subfolder / "config.json"), states, mask);
    } else if (type == "Dense" && x) {
      x = dense(folder_, subfolder, x);
    } else if (type == "Normalize" && x) {
      require_sentence_ports(folder_.optional_json(subfolder / "config.json"));
      x = x / lower::maximum(lower::norm(x, 2, {1}, true), scalar_like(x, 1e-12));
    } else {
      module["type"].refuse("Transformer, Pooling, or after those Dense or Normalize",
                            "export any other model with torch.export");
    }
  }
  const int64_t width = x.size(1).value();
  const Json kept = folder_.optional_json("config_sentence_transformers.json")["truncate_dim"];
  return kept ? slice(x, 1, 0, std::min<int64_t>(kept.count(), width)) : x;
}

}  // namespace rt::converter::hub
