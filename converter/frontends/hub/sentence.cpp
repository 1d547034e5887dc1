#include "converter/frontends/hub/sentence.h"

#include <algorithm>
#include <array>

#include "converter/error.h"
#include "converter/frontends/hub/checkpoint.h"
#include "converter/frontends/hub/files.h"
#include "converter/frontends/model_folder.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/reductions.h"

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
            [](Value x, Value) { return squeeze(slice(x, 1, 0, 1), 1); }},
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

/// The config.json of a module that the file `listing` describes.
fs::path module_config(const fs::path& listing, const Json& module) {
  return path_within(listing, fs::path(module["path"].text()) / "config.json");
}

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
    if (config[std::string(pooling.flag)].flag(pooling.name == "mean")) {
      parts.push_back(pooling.pool(states, weights));
    }
  }
  if (parts.empty()) config["pooling_mode"].refuse("set, since no flag chooses a pooling");
  return concat(parts, 1);
}

/// From "torch.nn.modules.activation.Tanh" to "Tanh".
std::string class_name(const std::string& path) { return path.substr(path.rfind('.') + 1); }

Value dense(const fs::path& config_file, Value x) {
  const Json config = read_json(config_file);
  x = Checkpoint(config_file.parent_path(), x.graph())
          .linear("linear", x, config["out_features"].count(), config["bias"].flag(true));
  const std::string function = class_name(config["activation_function"].text("Tanh"));
  if (function == "Tanh") return unary(UnaryFunction::Tanh, x);
  if (function != "Identity") config["activation_function"].refuse("Tanh or Identity");
  return x;
}

}  // namespace

Value sentence_embedding(const fs::path& folder, Value states, Value mask) {
  Value x;
  const fs::path listing = folder / "modules.json";
  for (const Json& module : read_json(listing).items()) {
    const std::string type = class_name(module["type"].text());
    states.graph().origin = type;
    if (type == "Pooling" && !x) {
      x = pool(read_json(module_config(listing, module)), states, mask);
    } else if (type == "Dense" && x) {
      x = dense(module_config(listing, module), x);
    } else if (type == "Normalize" && x) {
      x = x / lower::maximum(lower::norm(x, 2, {1}, true), scalar_like(x, 1e-12));
    } else if (type != "Transformer") {
      module["type"].refuse("Transformer, Pooling, or after those Dense or Normalize",
                            "export any other model with torch.export");
    }
  }
  return x;
}

}  // namespace rt::converter::hub
