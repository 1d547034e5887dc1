// T5 and its version 1.1, on which Flan-T5 builds. Positions enter only as a bias on the scores of
// self-attention, which goes by the distance from the query to the key.
#include <algorithm>
#include <cmath>

#include "converter/frontends/hub/encoder_decoder.h"
#include "converter/frontends/hub/settings.h"
#include "converter/limits.h"
#include "converter/lower/attention.h"
#include "converter/lower/cache.h"
#include "converter/lower/encoder_decoder.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::converter::hub {
namespace {

/// The model has no limit of its own. It was trained on prompts of this length.
constexpr int kUsualLength = 512;

/// Half of the buckets hold one distance each, and the others grow geometrically up to `farthest`.
/// Distances fall right on their edges, so this rounds as transformers does, in float.
int64_t bucket_of(int64_t distance, int buckets, int farthest) {
  const int exact = buckets / 2;
  if (distance < exact) return distance;
  const auto log = [](double x) { return static_cast<float>(std::log(x)); };
  const float share = log(static_cast<float>(distance) / static_cast<float>(exact)) /
                      log(static_cast<double>(farthest) / exact);
  const auto further = static_cast<int64_t>(share * static_cast<float>(buckets - exact));
  return std::min<int64_t>(exact + further, buckets - 1);
}

class T5 {
 public:
  T5(const Source& source, Graph& graph)
      : source_(source),
        config_(source.config),
        weights_(source.weights),
        graph_(graph),
        width_(config_.aliased("hidden_size", "d_model").count()),
        heads_(config_.aliased("num_attention_heads", "num_heads").count()),
        head_size_(config_.aliased("head_dim", "d_kv").count(64)),
        layers_(config_.aliased("num_hidden_layers", "num_layers").count()),
        context_(source.options.context.value_or(kUsualLength)) {
    require_usual(config_, {{"is_encoder_decoder", "true"}});
    config_.skip("initializer_factor");
    // Early checkpoints hold it, but cross-attention has no bias.
    weights_.skip("EncDecAttention.relative_attention_bias");
  }

  void build() {
    Ports ports(graph_, source_.options);
    const DeclaredAxis length = {.name = "prompt_length",
                                 .range = Range{1, config_["n_positions"].count(kUsualLength)}};
    const auto [prompt, ids] = declare_source_and_tokens(
        source_.options, ports, {text::kTokensInput, DType::Int64, {{{.size = 1}, length}}},
        context_);
    const int vocabulary = config_["vocab_size"].count();
    const Shape table = {vocabulary, width_};
    const std::string shared =
        weights_.has("shared.weight") || !weights_.has("encoder.embed_tokens.weight")
            ? "shared.weight"
            : "encoder.embed_tokens.weight";
    // As in transformers, only a table that is stored with other numbers is one of its own.
    const std::pair<Value, Value> tables = weights_.pair(shared, "lm_head.weight", table, true);
    const auto embed = [&](const std::string& name, Value tokens) {
      const auto [common, own] = weights_.pair(shared, name + ".weight", table, true);
      graph_.origin = name;
      return gather(own == common ? tables.first : own, tokens, 0);
    };
    const Value states = encode(embed("encoder.embed_tokens", prompt));
    const Value x = decode(embed("decoder.embed_tokens", ids), states);
    graph_.origin = "lm_head";
    ports.declare_outputs({{"logits", linear(x, tables.second, {})}});
    store_start_token(source_, config_["pad_token_id"].natural(0), vocabulary, graph_);
  }

 private:
  Value encode(Value x) const {
    graph_.origin = "encoder.position_bias";
    const Value bias = position_bias("encoder", iota(graph_, x.size(1)), x.size(1), true);
    for (int i = 0; i < layers_; ++i) {
      const std::string block = fmt::format("encoder.block.{}.layer.", i);
      x = x + attend(block + "0.", x, {}, [&](Value q, Value k, Value v) {
            return lower::attention(
                {.query = q, .key = k, .value = v, .mask = bias, .scale = 1.0F});
          });
      x = x + feed_forward(block + "1.", x);
    }
    return norm("encoder.final_layer_norm", x);
  }

  Value decode(Value x, Value states) const {
    graph_.origin = "decoder.position_bias";
    const lower::Cache cache(graph_, context_, x.size(1));
    const Value bias = position_bias("decoder", cache.positions(), context_, false);
    const int layers = config_["num_decoder_layers"].count(layers_);
    for (int i = 0; i < layers; ++i) {
      const std::string block = fmt::format("decoder.block.{}.layer.", i);
      x = x + attend(block + "0.", x, {},
                     [&](Value q, Value k, Value v) { return cache.attend(q, k, v, 1, 0, bias); });
      x = x + attend(block + "1.", x, states,
                     [](Value q, Value k, Value v) { return lower::attend_to_source(q, k, v, 1); });
      x = x + feed_forward(block + "2.", x);
    }
    // Older folders tell the first T5, which scales, by its tied embeddings.
    const bool scales =
        config_["scale_decoder_outputs"].flag(config_["tie_word_embeddings"].flag(true));
    graph_.origin = "logit_rows";
    return norm("decoder.final_layer_norm", lower::logit_rows(x),
                scales ? 1 / std::sqrt(width_) : 1);
  }

  /// [1, heads, T, keys], for queries at the positions [T]. All layers of a stack share it.
  Value position_bias(const std::string& stack, Value positions, Size keys, bool both_ways) const {
    const Json count = config_["relative_attention_num_buckets"];
    const Json reach = config_["relative_attention_max_distance"];
    const int buckets = count.count(32);
    const int farthest = reach.count(128);
    if (buckets < 4) count.refuse("at least 4");
    if (farthest <= buckets / 2) reach.refuse("above half of 'relative_attention_num_buckets'");
    const Value weights = weights_.tensor(
        stack + ".block.0.layer.0.SelfAttention.relative_attention_bias.weight", {buckets, heads_});

    const int64_t most = at_largest(keys) - 1;
    Budget::require_memory(2 * most + 1, sizeof(int64_t));
    const int each_way = both_ways ? buckets / 2 : buckets;
    std::vector<int64_t> by_offset;
    for (int64_t offset = -most; offset <= most; ++offset) {
      const int64_t ahead =
          both_ways && offset > 0 ? each_way + bucket_of(offset, each_way, farthest) : 0;
      by_offset.push_back(offset > 0 ? ahead : bucket_of(-offset, each_way, farthest));
    }
    const Value places = graph_.constant(Constant({std::ssize(by_offset)}, by_offset));
    const Value table = gather(transpose(weights, {1, 0}), places, 1);
    const Value offsets =
        (iota(graph_, keys) + size_scalar(graph_, most)) - unsqueeze(positions, 1);
    return unsqueeze(gather(table, offsets, 1), 0);
  }

  /// A `factor` goes into the gain, and so not into weights that the embeddings may share.
  Value norm(const std::string& name, Value x, double factor = 1) const {
    graph_.origin = name;
    const Value gain = weights_.tensor(name + ".weight", {width_}) * factor;
    return layer_norm(x, -1, gain, {}, config_["layer_norm_epsilon"].fraction(1e-6F), false);
  }

  /// With its norm. Without a `source`, x attends to itself.
  Value attend(const std::string& layer, Value x, Value source,
               const std::function<Value(Value, Value, Value)>& attention) const {
    x = norm(layer + "layer_norm", x);
    const std::string name = layer + (source ? "EncDecAttention" : "SelfAttention");
    const auto project = [&](const char* part, Value y) {
      const Value all = weights_.linear(name + part, y, int64_t{heads_} * head_size_, false);
      return lower::split_heads(all, heads_);
    };
    const Value query = project(".q", x);
    const Value key = project(".k", source ? source : x);
    const Value value = project(".v", source ? source : x);
    graph_.origin = name;
    const Value mixed = lower::merge_heads(attention(query, key, value));
    return weights_.linear(name + ".o", mixed, width_, false);
  }

  Value feed_forward(const std::string& layer, Value x) const {
    const std::string kind = config_["feed_forward_proj"].text("relu");
    const bool gated = config_["is_gated_act"].flag(kind.starts_with("gated-"));
    const std::string function =
        kind == "gated-gelu" ? "gelu_new" : kind.substr(kind.rfind('-') + 1);
    const int inner = config_["d_ff"].count();
    const std::string name = layer + "DenseReluDense.";
    x = norm(layer + "layer_norm", x);
    Value y = weights_.linear(name + (gated ? "wi_0" : "wi"), x, inner, false);
    y = activate(y, config_["dense_act_fn"], function);
    if (gated) y = y * weights_.linear(name + "wi_1", x, inner, false);
    return weights_.linear(name + "wo", y, width_, false);
  }

  const Source& source_;
  const Config& config_;
  Checkpoint& weights_;
  Graph& graph_;
  int width_, heads_, head_size_, layers_, context_;
};

}  // namespace

void build_t5(const Source& source, Graph& graph) { T5(source, graph).build(); }

}  // namespace rt::converter::hub
