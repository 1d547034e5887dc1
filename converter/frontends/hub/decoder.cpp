// Llama and its relatives: pre-norm layers of rotary attention and a gated feed-forward network.
#include <algorithm>
#include <cmath>

#include "converter/error.h"
#include "converter/frontends/hub/architectures.h"
#include "converter/frontends/hub/rope.h"
#include "converter/frontends/hub/settings.h"
#include "converter/frontends/inputs.h"
#include "converter/lower/attention.h"
#include "converter/lower/cache.h"
#include "converter/lower/rotary.h"

namespace rt::converter::hub {
namespace {

/// The tables of angles grow with it, and are made before any weight could contradict it.
constexpr int kLargestHead = 8192;

/// Where the relatives differ.
struct Variant {
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  /// Whether each head of the queries and keys is normalized.
  bool head_norms = false;
  /// If config.json gives none. Without this either, the heads share out the hidden size.
  std::optional<int> head_size;
  /// How many keys a query sees in a layer with a sliding window; 0 for all.
  int window = 0;
  /// The first such layer, unless config.json has `layer_types`.
  int64_t first_sliding_layer = 0;
};

class Decoder {
 public:
  Decoder(const Source& source, const Variant& variant, Graph& graph)
      : config_(source.config),
        options_(source.options),
        variant_(variant),
        graph_(graph),
        weights_(source.weights),
        width_(config_["hidden_size"].count()),
        heads_(config_["num_attention_heads"].count()),
        key_heads_(config_["num_key_value_heads"].count(heads_)),
        head_size_(config_["head_dim"].count(variant.head_size.value_or(width_ / heads_))),
        context_(options_.context.value_or(
            std::min(lower::kDefaultContext, trained_positions(config_)))) {
    require_usual(config_, {{"is_causal", "true"}, {"attention_chunk_size", "null"}});
    if (source.folder.has("modules.json")) {
      fail(
          "{} pools a decoder's states (modules.json), which only BERT's can be; export it with "
          "torch.export, or remove that file to get the logits",
          source.folder.path().string());
    }
    // Older releases of transformers saved these frequencies, but all compute them from
    // config.json.
    weights_.skip(".rotary_emb.inv_freq");
    if (heads_ % key_heads_ != 0) {
      config_["num_key_value_heads"].refuse("a divisor of 'num_attention_heads'");
    }
    if (head_size_ == 0 || head_size_ % 2 != 0 || head_size_ > kLargestHead) {
      config_["head_dim"].refuse(fmt::format("even, and at most {}", kLargestHead));
    }
  }

  void build() {
    Ports ports(graph_, options_);
    const DeclaredAxis length = {.name = "sequence_length",
                                 .range = Range{1, std::min(context_, lower::kChunk)}};
    const Value ids =
        ports.declare_inputs({{"input_ids", DType::Int64, {{{.size = 1}, length}}}}).front();
    const Size tokens = ids.size(1);
    if (at_largest(tokens) > context_) {
      fail("a run of {0} tokens does not fit a context of {1}; use --context {0}, or a shorter run",
           at_largest(tokens), context_);
    }

    const auto [embeddings, output_weights] = weights_.pair(
        "model.embed_tokens.weight", "lm_head.weight", {config_["vocab_size"].count(), width_},
        config_["tie_word_embeddings"].flag(false));
    graph_.origin = "model.embed_tokens";
    Value x = gather(embeddings, ids, 0);

    graph_.origin = "model.rotary_emb";
    const lower::Cache cache(graph_, context_, tokens);
    RopeTables tables = tabulate(read_rope(config_, head_size_, context_), context_);
    cosines_ = gather(graph_.constant(std::move(tables.cosines)), cache.positions(), 1);
    sines_ = gather(graph_.constant(std::move(tables.sines)), cache.positions(), 1);

    for (int i = 0; i < config_["num_hidden_layers"].count(); ++i) {
      const std::string layer = fmt::format("model.layers.{}.", i);
      x = x + attend(layer + "self_attn", norm(layer + "input_layernorm", x), cache, span(i));
      x = x + feed_forward(layer + "mlp", norm(layer + "post_attention_layernorm", x));
    }

    // The output layer is the largest, and generation needs it for the last token alone.
    graph_.origin = "logit_rows";
    x = norm("model.norm", lower::logit_rows(x));
    graph_.origin = "lm_head";
    ports.declare_outputs({{"logits", linear(x, output_weights, {})}});
  }

 private:
  int span(int layer) const {
    const std::vector<Json> types = config_["layer_types"].items();
    if (types.empty()) return layer >= variant_.first_sliding_layer ? variant_.window : 0;
    if (layer >= std::ssize(types)) config_["layer_types"].refuse("as long as there are layers");
    if (types[layer].text() == "full_attention") return 0;
    if (types[layer].text() == "sliding_attention" && variant_.window > 0) return variant_.window;
    types[layer].refuse("full_attention, or sliding_attention in a model with a sliding window");
  }

  Value norm(const std::string& name, Value x) const {
    graph_.origin = name;
    const Value gain = weights_.tensor(name + ".weight", {x.size(-1).value()});
    const float epsilon = config_["rms_norm_eps"].fraction(1e-6F);
    return layer_norm(x, -1, gain, {}, epsilon, /*centered=*/false);
  }

  Value attend(const std::string& name, Value x, const lower::Cache& cache, int span) const {
    const auto project = [&](const std::string& part, int64_t heads) {
      return lower::split_heads(
          weights_.linear(name + part + "_proj", x, heads * head_size_, variant_.qkv_bias), heads);
    };
    const auto rotated = [&](const std::string& part, int64_t heads) {
      Value y = project(part, heads);
      if (variant_.head_norms) y = norm(name + part + "_norm", y);
      graph_.origin = name + part + "_rotary";
      return lower::rotate(y, cosines_, sines_, lower::Pairing::Halves);
    };
    const Value query = rotated(".q", heads_);
    const Value key = rotated(".k", key_heads_);
    const Value value = project(".v", key_heads_);
    graph_.origin = name;
    const float scale = 1 / std::sqrt(static_cast<float>(head_size_));
    const Value mixed = lower::merge_heads(cache.attend(query, key, value, scale, span));
    return weights_.linear(name + ".o_proj", mixed, width_, variant_.output_bias);
  }

  Value feed_forward(const std::string& name, Value x) const {
    const int inner = config_["intermediate_size"].count();
    const Value gate = activate(weights_.linear(name + ".gate_proj", x, inner, variant_.mlp_bias),
                                config_["hidden_act"], "silu");
    const Value up = weights_.linear(name + ".up_proj", x, inner, variant_.mlp_bias);
    return weights_.linear(name + ".down_proj", gate * up, width_, variant_.mlp_bias);
  }

  const Json& config_;
  const InputOptions& options_;
  Variant variant_;
  Graph& graph_;
  Checkpoint& weights_;
  int width_, heads_, key_heads_, head_size_, context_;
  /// Of the tokens of this run.
  Value cosines_, sines_;
};

/// A null means no window, but a missing key means the default one.
int sliding_window(const Json& config) {
  return config["sliding_window"].count(config.has("sliding_window") ? 0 : 4096);
}

Variant with_qwen_window(Variant variant, const Json& config) {
  if (config["use_sliding_window"].flag(false)) {
    variant.window = sliding_window(config);
    variant.first_sliding_layer = config["max_window_layers"].natural(28);
  }
  return variant;
}

}  // namespace

void build_llama(const Source& source, Graph& graph) {
  const bool biased = source.config["attention_bias"].flag(false);
  const bool mlp_bias = source.config["mlp_bias"].flag(false);
  Decoder(source, {.qkv_bias = biased, .output_bias = biased, .mlp_bias = mlp_bias}, graph).build();
}

void build_mistral(const Source& source, Graph& graph) {
  Decoder(source, {.window = sliding_window(source.config)}, graph).build();
}

void build_qwen2(const Source& source, Graph& graph) {
  Decoder(source, with_qwen_window({.qkv_bias = true}, source.config), graph).build();
}

void build_qwen3(const Source& source, Graph& graph) {
  const bool biased = source.config["attention_bias"].flag(false);
  const Variant variant = {
      .qkv_bias = biased, .output_bias = biased, .head_norms = true, .head_size = 128};
  Decoder(source, with_qwen_window(variant, source.config), graph).build();
}

}  // namespace rt::converter::hub
