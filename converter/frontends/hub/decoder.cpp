// GPT-2, Llama and their relatives: pre-norm layers of causal attention and a feed-forward network.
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

/// The keys of config.json. The defaults here and below are Llama's.
struct Keys {
  const char* width = "hidden_size";
  const char* heads = "num_attention_heads";
  const char* layers = "num_hidden_layers";
  const char* inner = "intermediate_size";
  const char* activation = "hidden_act";
  const char* epsilon = "rms_norm_eps";
};

/// Of the modules. One that is null does not exist.
struct Names {
  const char* body = "model.";
  const char* tokens = "embed_tokens";
  /// Learned, in place of rotary ones.
  const char* positions = nullptr;
  const char* stack = "layers";
  const char* final_norm = "norm";

  const char* before_attention = "input_layernorm";
  const char* attention = "self_attn";
  /// One layer in place of q_proj, k_proj and v_proj.
  const char* qkv = nullptr;
  const char* mix = "o_proj";
  const char* after_attention = nullptr;

  const char* before_mlp = "post_attention_layernorm";
  const char* gate = "gate_proj";
  /// If it is the same as `gate`, one layer gives both.
  const char* up = "up_proj";
  const char* down = "down_proj";
  const char* after_mlp = nullptr;
};

enum class Norm : uint8_t {
  Rms,
  /// What is stored is the gain less 1.
  RmsAroundOne,
  Layer,
};

/// Where the relatives differ.
struct Variant {
  Keys keys;
  Names names;
  Norm norm = Norm::Rms;
  /// Whether a layer's matrix is stored with a row for each input.
  bool transposed = false;
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  /// Whether each head of the queries and keys is normalized.
  bool head_norms = false;
  /// Whether the embeddings are multiplied by the root of the hidden size.
  bool scaled_embeddings = false;
  /// The scores of attention are divided by the root of this; by default of the size of a head.
  std::optional<double> score_divisor;
  /// Whether they are also divided by the number of their layer, counted from 1.
  bool scores_by_layer = false;
  /// If positive, a logit x becomes softcap·tanh(x / softcap).
  double softcap = 0;
  /// Whether a few channels of the final norm are known to dwarf the others.
  bool final_outliers = false;
  RopeDialect rope = RopeDialect::Llama;

  /// How many keys a query sees in a layer with a sliding window; 0 for all.
  int window = 0;
  /// Unless config.json has `layer_types`, such layers start with this one, and leave out the last
  /// of every `full_period` if that is not 0.
  int64_t first_sliding_layer = 0;
  int full_period = 0;

  // These stand in for what config.json leaves out.
  const char* activation = "silu";
  float epsilon = 1e-6F;
  bool tied = false;
  /// Without this either, the heads share out the hidden size.
  std::optional<int> head_size;
  std::optional<int> key_heads;
  std::optional<int> inner;
};

/// The channels of a norm whose gains are far above the median, unless they are many.
std::vector<int64_t> outlier_channels(std::span<const float> gains) {
  constexpr float kRatio = 5;
  constexpr size_t kMostOutliers = 32;
  std::vector<float> sizes(gains.size());
  std::ranges::transform(gains, sizes.begin(),
                         [](float x) { return std::isnan(x) ? 0 : std::abs(x); });
  std::ranges::sort(sizes);
  const float limit = kRatio * sizes[sizes.size() / 2];
  std::vector<int64_t> channels;
  for (size_t i = 0; i < gains.size(); ++i) {
    if (std::abs(gains[i]) > limit) channels.push_back(static_cast<int64_t>(i));
  }
  if (channels.size() > kMostOutliers) channels.clear();
  return channels;
}

/// x · weightsᵀ, with these channels in a small product of their own, which is no layer and so
/// stays in float. They would otherwise magnify the rounding of the weights, and keep the whole
/// vocabulary in float.
Value linear_without_outliers(Value x, Value weights, const std::vector<int64_t>& channels) {
  if (channels.empty()) return linear(x, weights, {});
  Graph& graph = x.graph();
  std::vector<float> marks(x.size(-1).value());
  for (const int64_t channel : channels) marks[channel] = 1;
  // In this form no pass folds the zeros into the weights, which the embeddings may share.
  const Value rest = x - x * graph.constant(Constant({std::ssize(marks)}, marks));
  const Value places = graph.constant(Constant({std::ssize(channels)}, channels));
  const Value columns = with_rank(transpose(gather(weights, places, 1), {1, 0}), x.rank());
  return linear(rest, weights, {}) +
         graph.add({.op = Op::MatMul, .inputs = {gather(x, places, -1), columns}});
}

class Decoder {
 public:
  Decoder(const Source& source, const Variant& variant, Graph& graph)
      : config_(source.config),
        options_(source.options),
        variant_(variant),
        names_(variant.names),
        graph_(graph),
        weights_(source.weights),
        width_(config_.aliased("hidden_size", variant.keys.width).count()),
        heads_(config_.aliased("num_attention_heads", variant.keys.heads).count()),
        key_heads_(config_["num_key_value_heads"].count(variant.key_heads.value_or(heads_))),
        head_size_(config_["head_dim"].count(variant.head_size.value_or(width_ / heads_))),
        positions_(is_rotary()
                       ? trained_positions(config_.json(), variant.rope)
                       : config_.aliased("max_position_embeddings", "n_positions").count(1024)),
        context_(options_.context.value_or(std::min(lower::kDefaultContext, positions_))) {
    require_usual(config_, {{"is_causal", "true"}});
    if (source.folder.has("modules.json")) {
      fail(
          "{} pools a decoder's states (modules.json), which only an encoder's can be; export it "
          "with torch.export, or remove that file to get the logits",
          source.folder.path().string());
    }
    // Older releases of transformers saved these frequencies and masks, but all compute them.
    for (const char* part : {".rotary_emb.inv_freq", ".attn.bias", ".attn.masked_bias"}) {
      weights_.skip(part);
    }
    if (heads_ % key_heads_ != 0) {
      config_["num_key_value_heads"].refuse("a divisor of 'num_attention_heads'");
    }
    if (head_size_ == 0 || (is_rotary() && head_size_ % 2 != 0) || head_size_ > kLargestHead) {
      config_["head_dim"].refuse(fmt::format("even, and at most {}", kLargestHead));
    }
    // A window that holds the whole context hides nothing.
    const Json window = config_.json()["sliding_window"];
    if (window.is_integer() && window.integer() >= context_) config_.skip("sliding_window");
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

    // A checkpoint of the body alone, as GPT-2's is, does not name it.
    const std::string body =
        weights_.has(std::string(names_.final_norm) + ".weight") ? "" : names_.body;
    const auto [embeddings, output_weights] = weights_.pair(
        body + names_.tokens + ".weight", "lm_head.weight", {config_["vocab_size"].count(), width_},
        config_["tie_word_embeddings"].flag(variant_.tied));
    graph_.origin = body + names_.tokens;
    Value x = gather(embeddings, ids, 0);
    if (variant_.scaled_embeddings) x = x * std::sqrt(static_cast<double>(width_));

    graph_.origin = body + (is_rotary() ? "rotary_emb" : names_.positions);
    const lower::Cache cache(graph_, context_, tokens);
    if (is_rotary()) {
      read_angles(cache);
    } else {
      x = x + learned_positions(cache);
    }

    const int layers = config_.aliased("num_hidden_layers", variant_.keys.layers).count();
    for (int i = 0; i < layers; ++i) {
      const std::string layer = fmt::format("{}{}.{}.", body, names_.stack, i);
      const auto normed = [&](const char* name, Value y) {
        return name != nullptr ? norm(layer + name, y) : y;
      };
      x = x + normed(names_.after_attention, attend(layer + names_.attention,
                                                    normed(names_.before_attention, x), cache, i));
      x = x + normed(names_.after_mlp, feed_forward(layer + "mlp.", normed(names_.before_mlp, x)));
    }

    // The output layer is the largest, and generation needs it for the last token alone.
    graph_.origin = "logit_rows";
    x = norm(body + names_.final_norm, lower::logit_rows(x));
    graph_.origin = "lm_head";
    std::vector<int64_t> outliers;
    if (variant_.final_outliers) {
      const Value gains = weights_.tensor(body + names_.final_norm + ".weight", {width_});
      outliers = outlier_channels(gains.constant()->as<float>());
    }
    x = linear_without_outliers(x, output_weights, outliers);
    if (const double cap = variant_.softcap; cap > 0) x = unary(UnaryFunction::Tanh, x / cap) * cap;
    ports.declare_outputs({{"logits", x}});
  }

 private:
  /// Of the tokens of this run.
  struct Angles {
    Value cosines, sines;
  };

  bool is_rotary() const { return names_.positions == nullptr; }

  void read_angles(const lower::Cache& cache) {
    config_.skip(rope_keys(variant_.rope));
    const auto read = [&](bool sliding) {
      RopeTables tables = tabulate(
          read_rope(config_.json(), head_size_, context_, variant_.rope, sliding), context_);
      return Angles{gather(graph_.constant(std::move(tables.cosines)), cache.positions(), 1),
                    gather(graph_.constant(std::move(tables.sines)), cache.positions(), 1)};
    };
    full_ = read(false);
    sliding_ = variant_.rope == RopeDialect::Gemma3 ? read(true) : full_;
  }

  Value learned_positions(const lower::Cache& cache) const {
    if (context_ > positions_) {
      fail("the model knows only {0} positions; use --context {0} or less", positions_);
    }
    const Value table = weights_.tensor(graph_.origin + ".weight", {positions_, width_});
    return gather(table, cache.positions(), 0);
  }

  int span(int layer) const {
    const std::vector<Json> types = config_["layer_types"].items();
    if (types.empty()) {
      const bool is_full = layer < variant_.first_sliding_layer ||
                           (variant_.full_period > 0 && (layer + 1) % variant_.full_period == 0);
      return is_full ? 0 : variant_.window;
    }
    if (layer >= std::ssize(types)) config_["layer_types"].refuse("as long as there are layers");
    if (types[layer].text() == "full_attention") return 0;
    if (types[layer].text() == "sliding_attention" && variant_.window > 0) return variant_.window;
    types[layer].refuse("full_attention, or sliding_attention in a model with a sliding window");
  }

  Value norm(const std::string& name, Value x) const {
    graph_.origin = name;
    const Shape shape = {x.size(-1).value()};
    Value gain = weights_.tensor(name + ".weight", shape);
    if (variant_.norm == Norm::RmsAroundOne) gain = gain + 1;
    const bool centered = variant_.norm == Norm::Layer;
    const Value bias = centered ? weights_.tensor(name + ".bias", shape) : Value();
    const float epsilon = config_[variant_.keys.epsilon].fraction(variant_.epsilon);
    return layer_norm(x, -1, gain, bias, epsilon, centered);
  }

  Value dense(const std::string& name, Value x, int64_t outputs, bool biased) const {
    return weights_.linears(name, x, {outputs}, biased, variant_.transposed).front();
  }

  Value attend(const std::string& name, Value x, const lower::Cache& cache, int layer) const {
    const int64_t queries = int64_t{heads_} * head_size_;
    const int64_t keys = int64_t{key_heads_} * head_size_;
    const bool biased = variant_.qkv_bias;
    const std::vector<Value> parts =
        names_.qkv != nullptr ? weights_.linears(name + "." + names_.qkv, x, {queries, keys, keys},
                                                 biased, variant_.transposed)
                              : std::vector{dense(name + ".q_proj", x, queries, biased),
                                            dense(name + ".k_proj", x, keys, biased),
                                            dense(name + ".v_proj", x, keys, biased)};
    const int window = span(layer);
    const Angles& angles = window > 0 ? sliding_ : full_;
    const auto placed = [&](const std::string& part, Value y, int64_t heads) {
      graph_.origin = name + part;
      y = lower::split_heads(y, heads);
      if (variant_.head_norms) y = norm(name + part + "_norm", y);
      if (!is_rotary()) return y;
      graph_.origin = name + part + "_rotary";
      return lower::rotate(y, angles.cosines, angles.sines, lower::Pairing::Halves);
    };
    const Value query = placed(".q", parts[0], heads_);
    const Value key = placed(".k", parts[1], key_heads_);
    graph_.origin = name;
    const Value value = lower::split_heads(parts[2], key_heads_);
    float scale = 1 / std::sqrt(static_cast<float>(variant_.score_divisor.value_or(head_size_)));
    if (variant_.scores_by_layer) scale /= static_cast<float>(layer + 1);
    const Value mixed = lower::merge_heads(cache.attend(query, key, value, scale, window));
    return dense(name + "." + names_.mix, mixed, width_, variant_.output_bias);
  }

  Value feed_forward(const std::string& name, Value x) const {
    const int inner = config_[variant_.keys.inner].count(variant_.inner);
    const bool biased = variant_.mlp_bias;
    const auto activated = [&](Value y) {
      return activate(y, config_[variant_.keys.activation], variant_.activation);
    };
    if (names_.gate == nullptr) {
      x = activated(dense(name + names_.up, x, inner, biased));
    } else if (std::string_view(names_.gate) == names_.up) {
      const std::vector<Value> both =
          weights_.linears(name + names_.up, x, {inner, inner}, biased, variant_.transposed);
      x = activated(both[0]) * both[1];
    } else {
      const Value gate = activated(dense(name + names_.gate, x, inner, biased));
      x = gate * dense(name + names_.up, x, inner, biased);
    }
    return dense(name + names_.down, x, width_, biased);
  }

  const Config& config_;
  const InputOptions& options_;
  const Variant& variant_;
  const Names& names_;
  Graph& graph_;
  Checkpoint& weights_;
  int width_, heads_, key_heads_, head_size_, positions_, context_;
  /// For the layers that see all keys, and for those with a window.
  Angles full_, sliding_;
};

/// A null means no window, but a missing key means the default one.
int sliding_window(const Config& config) {
  return config["sliding_window"].count(config.json().has("sliding_window") ? 0 : 4096);
}

Variant with_qwen_window(Variant variant, const Config& config) {
  config.skip("sliding_window max_window_layers");
  if (config["use_sliding_window"].flag(false)) {
    variant.window = sliding_window(config);
    variant.first_sliding_layer = config["max_window_layers"].natural(28);
  }
  return variant;
}

Variant llama(const Config& config) {
  const bool biased = config["attention_bias"].flag(false);
  return {.qkv_bias = biased, .output_bias = biased, .mlp_bias = config["mlp_bias"].flag(false)};
}

Variant mistral(const Config& config) { return {.window = sliding_window(config)}; }

Variant qwen2(const Config& config) {
  config.skip("attention_bias");
  return with_qwen_window({.qkv_bias = true}, config);
}

Variant qwen3(const Config& config) {
  const bool biased = config["attention_bias"].flag(false);
  return with_qwen_window(
      {.qkv_bias = biased, .output_bias = biased, .head_norms = true, .head_size = 128}, config);
}

Variant gemma3(const Config& config) {
  const bool biased = config["attention_bias"].flag(false);
  // A layer's window is what tells which angles it takes.
  if (sliding_window(config) == 0) config["sliding_window"].refuse("a whole number");
  return {.keys = {.activation = "hidden_activation"},
          .names = {.after_attention = "post_attention_layernorm",
                    .before_mlp = "pre_feedforward_layernorm",
                    .after_mlp = "post_feedforward_layernorm"},
          .norm = Norm::RmsAroundOne,
          .qkv_bias = biased,
          .output_bias = biased,
          .head_norms = true,
          .scaled_embeddings = true,
          .score_divisor = config["query_pre_attn_scalar"].positive(256),
          .softcap =
              config["final_logit_softcapping"] ? config["final_logit_softcapping"].positive() : 0,
          .rope = RopeDialect::Gemma3,
          .window = sliding_window(config),
          .full_period = config["sliding_window_pattern"].count(6),
          .activation = "gelu_pytorch_tanh",
          .tied = true,
          .head_size = 256,
          .key_heads = 4};
}

Variant phi3(const Config& config) {
  return {.names = {.qkv = "qkv_proj", .gate = "gate_up_proj", .up = "gate_up_proj"},
          .rope = RopeDialect::Phi3,
          .window = config["sliding_window"].count(0),
          .epsilon = 1e-5F};
}

Variant gpt2(const Config& config) {
  config.skip("n_ctx reorder_and_upcast_attn");
  const int64_t width = config.aliased("hidden_size", "n_embd").count();
  Variant variant = {.keys = {"n_embd", "n_head", "n_layer", "n_inner", "activation_function",
                              "layer_norm_epsilon"},
                     .names = {.body = "transformer.",
                               .tokens = "wte",
                               .positions = "wpe",
                               .stack = "h",
                               .final_norm = "ln_f",
                               .before_attention = "ln_1",
                               .attention = "attn",
                               .qkv = "c_attn",
                               .mix = "c_proj",
                               .before_mlp = "ln_2",
                               .gate = nullptr,
                               .up = "c_fc",
                               .down = "c_proj"},
                     .norm = Norm::Layer,
                     .transposed = true,
                     .qkv_bias = true,
                     .output_bias = true,
                     .mlp_bias = true,
                     .scores_by_layer = config["scale_attn_by_inverse_layer_idx"].flag(false),
                     .final_outliers = true,
                     .activation = "gelu_new",
                     .epsilon = 1e-5F,
                     .tied = true,
                     .inner = static_cast<int>(std::min<int64_t>(4 * width, INT32_MAX))};
  if (!config["scale_attn_weights"].flag(true)) variant.score_divisor = 1;
  return variant;
}

template <Variant (*Describe)(const Config&)>
void build(const Source& source, Graph& graph) {
  const Variant variant = Describe(source.config);
  Decoder(source, variant, graph).build();
}

}  // namespace

std::vector<Architecture> decoders() {
  return {{"llama", "LlamaForCausalLM", build<llama>},
          {"mistral", "MistralForCausalLM", build<mistral>},
          {"qwen2", "Qwen2ForCausalLM", build<qwen2>},
          {"qwen3", "Qwen3ForCausalLM", build<qwen3>},
          {"gemma3_text", "Gemma3ForCausalLM", build<gemma3>},
          {"phi3", "Phi3ForCausalLM", build<phi3>},
          {"gpt2", "GPT2LMHeadModel", build<gpt2>}};
}

}  // namespace rt::converter::hub
