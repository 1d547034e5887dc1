// BERT and its relatives: post-norm layers in which every token sees all others, and a head.
#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "converter/error.h"
#include "converter/frontends/hub/architectures.h"
#include "converter/frontends/hub/sentence.h"
#include "converter/frontends/hub/settings.h"
#include "converter/frontends/hub/task_settings.h"
#include "converter/frontends/inputs.h"
#include "converter/lower/attention.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/reductions.h"
#include "converter/lower/shapes.h"

namespace rt::converter::hub {
namespace {

/// The keys of config.json. The defaults here and below are BERT's.
struct Keys {
  const char* width = "hidden_size";
  const char* heads = "num_attention_heads";
  const char* layers = "num_hidden_layers";
  const char* inner = "intermediate_size";
  const char* activation = "hidden_act";
  /// Null if it is always the default.
  const char* epsilon = "layer_norm_eps";
  /// These cannot change an output.
  const char* inert = "";
};

struct LayerNames {
  const char* stack = "encoder.layer";
  const char* query = "attention.self.query";
  const char* key = "attention.self.key";
  const char* value = "attention.self.value";
  const char* attention = "attention.self";
  const char* mix = "attention.output.dense";
  const char* attention_norm = "attention.output.LayerNorm";
  const char* up = "intermediate.dense";
  const char* down = "output.dense";
  const char* output_norm = "output.LayerNorm";
};

struct MaskedLmHead {
  const char* dense = "cls.predictions.transform.dense";
  const char* norm = "cls.predictions.transform.LayerNorm";
  const char* decoder = "cls.predictions.decoder";
  /// A copy of the decoder's bias. Many checkpoints store only this.
  const char* bias = "cls.predictions.bias";
  /// Otherwise it has the activation function of the layers.
  bool always_gelu = false;
};

/// Two layers over the state of the first token.
struct SequenceHead {
  /// Null for the encoder's own pooler.
  const char* dense = nullptr;
  const char* output = "classifier";
  /// In place of tanh.
  bool relu = false;
};

enum class Segments : uint8_t { Input, AlwaysFirst, None };
enum class Positions : uint8_t {
  FromZero,
  /// Padding has the position that is its id, and the other tokens count on from there.
  AfterPadding,
  /// The same with a fixed id of 1, and attention has a bias for the distance between two tokens.
  Relative,
};

/// Where the relatives differ.
struct Family {
  std::string_view model_type;
  /// How the names of its classes start.
  std::string_view name;
  /// A checkpoint with a head keeps the encoder under this name.
  const char* prefix = "";
  Segments segments = Segments::None;
  Positions positions = Positions::FromZero;
  Keys keys;
  LayerNames layer;
  MaskedLmHead masked_lm;
  SequenceHead sequence;
};

constexpr Family kBert = {
    .model_type = "bert", .name = "Bert", .prefix = "bert.", .segments = Segments::Input};

constexpr Family kDistilBert = {
    .model_type = "distilbert",
    .name = "DistilBert",
    .prefix = "distilbert.",
    // Sinusoidal positions are stored as learned ones are.
    .keys = {"dim", "n_heads", "n_layers", "hidden_dim", "activation", nullptr,
             "sinusoidal_pos_embds"},
    .layer = {"transformer.layer", "attention.q_lin", "attention.k_lin", "attention.v_lin",
              "attention", "attention.out_lin", "sa_layer_norm", "ffn.lin1", "ffn.lin2",
              "output_layer_norm"},
    .masked_lm = {"vocab_transform", "vocab_layer_norm", "vocab_projector", "vocab_projector.bias"},
    .sequence = {.dense = "pre_classifier", .relu = true}};

constexpr Family roberta(std::string_view model_type, std::string_view name) {
  return {.model_type = model_type,
          .name = name,
          .prefix = "roberta.",
          .segments = Segments::AlwaysFirst,
          .positions = Positions::AfterPadding,
          .masked_lm = {"lm_head.dense", "lm_head.layer_norm", "lm_head.decoder", "lm_head.bias",
                        /*always_gelu=*/true},
          .sequence = {"classifier.dense", "classifier.out_proj"}};
}
constexpr Family kRoberta = roberta("roberta", "Roberta");

constexpr Family kMpnet = {.model_type = "mpnet",
                           .name = "MPNet",
                           .prefix = "mpnet.",
                           .positions = Positions::Relative,
                           .layer = {.query = "attention.attn.q",
                                     .key = "attention.attn.k",
                                     .value = "attention.attn.v",
                                     .attention = "attention.attn",
                                     .mix = "attention.attn.o",
                                     .attention_norm = "attention.LayerNorm"},
                           .masked_lm = kRoberta.masked_lm,
                           .sequence = kRoberta.sequence};

constexpr std::array kFamilies = {kBert,
                                  kDistilBert,
                                  kRoberta,
                                  roberta("xlm-roberta", "XLMRoberta"),
                                  roberta("camembert", "Camembert"),
                                  kMpnet};

enum class Head : uint8_t { None, MaskedLm, PreTraining, Sequence, Tokens, Answers };

/// With the ends of the names of their classes.
constexpr std::array<std::pair<Head, const char*>, 6> kHeads = {
    {{Head::None, "Model"},
     {Head::MaskedLm, "ForMaskedLM"},
     {Head::PreTraining, "ForPreTraining"},
     {Head::Sequence, "ForSequenceClassification"},
     {Head::Tokens, "ForTokenClassification"},
     {Head::Answers, "ForQuestionAnswering"}}};

constexpr int kBuckets = 32;
/// From here on, all distances share the last bucket of their direction.
constexpr int kFarthest = 128;

/// For a key that comes `distance` after its query. Each direction has half of the buckets: one for
/// each distance below 8, and then two for each doubling.
int64_t bucket_of(int distance) {
  const auto steps = static_cast<unsigned>(std::abs(distance));
  const int own = steps < 8 ? static_cast<int>(steps)
                            : 7 + static_cast<int>(std::bit_width(steps * steps / 64));
  return std::min(own, kBuckets / 2 - 1) + (distance > 0 ? kBuckets / 2 : 0);
}

class Encoder {
 public:
  Encoder(const Source& source, const Family& family, Graph& graph)
      : source_(source),
        config_(source.config),
        family_(family),
        graph_(graph),
        weights_(source.weights),
        prefix_(weights_.has(std::string(family.prefix) + "embeddings.position_embeddings.weight")
                    ? family.prefix
                    : ""),
        width_(config_.aliased("hidden_size", family.keys.width).count()),
        heads_(config_.aliased("num_attention_heads", family.keys.heads).count()),
        positions_(config_["max_position_embeddings"].count(512)) {
    require_usual(config_, {{"position_embedding_type", R"("absolute")"}, {"is_causal", "false"}});
    config_.skip(family.keys.inert);
    // The heads always share out the hidden size, as in transformers.
    config_.skip("head_dim");
    if (width_ % heads_ != 0) config_[family.keys.heads].refuse("a divisor of the hidden size");
    // Older releases of transformers saved these buffers, which only stand in for absent inputs.
    weights_.skip("embeddings.position_ids");
    weights_.skip("embeddings.token_type_ids");
    if (family.positions == Positions::AfterPadding) padding_ = config_["pad_token_id"].natural(1);
    if (family.positions == Positions::Relative) padding_ = 1;
    if (padding_ >= positions_ - 1) {
      config_["max_position_embeddings"].refuse("at least 2 more than 'pad_token_id'");
    }
  }

  void build(Head head) {
    const SentenceModules modules(source_.folder);
    if (modules.has_pooling()) {
      // The modules take the place of any head that the encoder was trained with.
      head = Head::None;
      for (const char* part : {"cls.predictions.", "cls.seq_relationship.", "lm_head.", "vocab_"}) {
        weights_.skip(part);
      }
    }
    const std::vector<DeclaredAxis> shape = {
        {.name = "batch_size"},
        {.name = "sequence_length", .range = Range{1, modules.longest_text(most_tokens())}}};
    std::vector<DeclaredInput> declared = {{"input_ids", DType::Int64, shape},
                                           {"attention_mask", DType::Int64, shape}};
    const bool has_segments = family_.segments == Segments::Input;
    if (has_segments) declared.push_back({"token_type_ids", DType::Int64, shape});
    const bool has_own_mask = modules.leaves_out_prompt();
    if (has_own_mask) declared.push_back({"pooling_mask", DType::Int64, shape});
    Ports ports(graph_, source_.options);
    const std::vector<Value> inputs = ports.declare_inputs(declared);

    const auto [words, output_weights] = vocabulary_tables(head);
    Value x = embed(inputs[0], has_segments ? inputs[2] : Value(), words);
    const Value mask = attention_mask(inputs[1]);
    const int layers = config_.aliased("num_hidden_layers", family_.keys.layers).count();
    for (int i = 0; i < layers; ++i) {
      x = layer(fmt::format("{}{}.{}.", prefix_, family_.layer.stack, i), x, mask);
    }

    // Published checkpoints keep the pooler from pre-training, whether or not their head reads it.
    weights_.skip(prefix_ + "pooler.dense.");
    std::vector<DeclaredOutput> outputs = apply_head(head, x, output_weights);
    if (modules.has_pooling()) {
      outputs.push_back(
          {"sentence_embedding", modules.embed(x, has_own_mask ? inputs.back() : inputs[1])});
    }
    ports.declare_outputs(outputs);
    store_text_settings(source_.folder, graph_);
  }

 private:
  int most_tokens() const { return positions_ - static_cast<int>(padding_) - 1; }

  Value dense(const std::string& name, Value x, int outputs) const {
    return weights_.linear(name, x, outputs, /*biased=*/true);
  }

  /// Of the input, and of the head if it predicts tokens.
  std::pair<Value, Value> vocabulary_tables(Head head) const {
    const std::string input = prefix_ + "embeddings.word_embeddings.weight";
    const Shape shape = {config_["vocab_size"].count(), width_};
    if (head != Head::MaskedLm && head != Head::PreTraining) {
      return {weights_.tensor(input, shape), {}};
    }
    return weights_.pair(input, std::string(family_.masked_lm.decoder) + ".weight", shape,
                         config_["tie_word_embeddings"].flag(true));
  }

  std::vector<DeclaredOutput> apply_head(Head head, Value x, Value output_weights) const {
    if (head == Head::None) return {{"last_hidden_state", x}};
    if (head == Head::PreTraining) {
      return {{"prediction_logits", predict_tokens(x, output_weights)},
              {"seq_relationship_logits", dense("cls.seq_relationship", pool(x), 2)}};
    }
    if (head == Head::MaskedLm) {
      weights_.skip("cls.seq_relationship.");
      std::vector<DeclaredOutput> outputs = {{"logits", predict_tokens(x, output_weights)}};
      // The states give embeddings. Programs count on BertForMaskedLM having one output.
      if (family_.model_type != kBert.model_type) outputs.push_back({"last_hidden_state", x});
      return outputs;
    }
    if (head == Head::Answers) {
      const Value ends = dense("qa_outputs", x, 2);
      return {{"start_logits", lower::slice_at(ends, 2, 0)},
              {"end_logits", lower::slice_at(ends, 2, 1)}};
    }
    const int classes = count_classes(config_);
    const Value logits = head == Head::Tokens ? dense("classifier", x, classes)
                                              : dense(family_.sequence.output, pool(x), classes);
    store_labels(config_, graph_);
    if (head == Head::Sequence) store_score_functions(source_.folder, config_, graph_);
    return {{"logits", logits}};
  }

  Value predict_tokens(Value x, Value table) const {
    const MaskedLmHead& head = family_.masked_lm;
    x = dense(head.dense, x, width_);
    x = norm(head.norm, head.always_gelu ? unary(UnaryFunction::Gelu, x) : activated(x));
    const std::string own = std::string(head.decoder) + ".bias";
    weights_.skip(head.bias);
    graph_.origin = head.decoder;
    return linear(x, table,
                  weights_.tensor(weights_.has(own) ? own : head.bias, {table.size(0).value()}));
  }

  Value pool(Value x) const {
    const SequenceHead& head = family_.sequence;
    const std::string name = head.dense != nullptr ? head.dense : prefix_ + "pooler.dense";
    graph_.origin = name;
    const Value y = dense(name, lower::slice_at(x, 1, 0), width_);
    return head.relu ? lower::relu(y) : unary(UnaryFunction::Tanh, y);
  }

  Value embed(Value ids, Value segments, Value words) const {
    if (at_largest(ids.size(1)) > most_tokens()) {
      fail("the model knows only {0} positions; use --dim sequence_length=1:{0}", most_tokens());
    }
    const auto table = [&](const std::string& name, int rows) {
      graph_.origin = prefix_ + "embeddings." + name;
      return weights_.tensor(graph_.origin + ".weight", {rows, width_});
    };
    graph_.origin = prefix_ + "embeddings.word_embeddings";
    Value x = gather(words, ids, 0);
    if (family_.segments == Segments::None) {
      config_.skip("type_vocab_size");
    } else {
      const Value types = table("token_type_embeddings", config_["type_vocab_size"].count(2));
      x = x + (segments ? gather(types, segments, 0) : lower::slice_at(types, 0, 0));
    }
    const Value places = table("position_embeddings", positions_);
    if (family_.positions == Positions::FromZero) {
      x = x + slice(places, 0, 0, ids.size(1));
    } else {
      const Value padding = size_scalar(graph_, padding_);
      const Value counts = cast(lower::logical_not(lower::equal(ids, padding)), DType::Int64);
      x = x + gather(places, lower::scan(counts, 1, {}) * counts + padding, 0);
    }
    return norm(prefix_ + "embeddings.LayerNorm", x);
  }

  /// What every layer adds to its scores.
  Value attention_mask(Value seen) const {
    const Size tokens = seen.size(1);
    // A finite mask keeps a row of nothing but padding from giving NaN.
    graph_.origin = "attention_mask";
    const Value mask = lower::additive_mask(reshape(seen, {seen.size(0), 1, 1, tokens}),
                                            std::numeric_limits<float>::lowest());
    if (family_.positions != Positions::Relative) return mask;

    require_usual(config_, {{"relative_attention_num_buckets", "32"}});
    graph_.origin = prefix_ + "encoder.relative_attention_bias";
    const Value table = weights_.tensor(graph_.origin + ".weight", {kBuckets, heads_});
    std::vector<int64_t> buckets;
    for (int distance = -kFarthest; distance <= kFarthest; ++distance) {
      buckets.push_back(bucket_of(distance));
    }
    const Value by_distance = gather(transpose(table, {1, 0}),
                                     graph_.constant(Constant({std::ssize(buckets)}, buckets)), 1);
    const Value farthest = size_scalar(graph_, kFarthest);
    const Value distances = lower::clip(lower::diagonal_numbers(graph_, tokens, tokens),
                                        size_scalar(graph_, -kFarthest), farthest);
    return mask + gather(by_distance, distances + farthest, 1);
  }

  Value activated(Value x) const { return activate(x, config_[family_.keys.activation], "gelu"); }

  Value norm(const std::string& name, Value x) const {
    constexpr float kEpsilon = 1e-12F;
    graph_.origin = name;
    const bool from_tensorflow = weights_.has(name + ".gamma");
    const Value gain = weights_.tensor(name + (from_tensorflow ? ".gamma" : ".weight"), {width_});
    const Value bias = weights_.tensor(name + (from_tensorflow ? ".beta" : ".bias"), {width_});
    const char* key = family_.keys.epsilon;
    return layer_norm(x, -1, gain, bias,
                      key != nullptr ? config_[key].fraction(kEpsilon) : kEpsilon);
  }

  Value layer(const std::string& name, Value x, Value mask) const {
    const LayerNames& parts = family_.layer;
    const auto heads = [&](const char* part) {
      return lower::split_heads(dense(name + part, x, width_), heads_);
    };
    const lower::Attention job = {heads(parts.query), heads(parts.key), heads(parts.value), mask};
    graph_.origin = name + parts.attention;
    const Value mixed = lower::merge_heads(lower::attention(job));
    x = norm(name + parts.attention_norm, dense(name + parts.mix, mixed, width_) + x);
    const Value inner = activated(dense(name + parts.up, x, config_[family_.keys.inner].count()));
    return norm(name + parts.output_norm, dense(name + parts.down, inner, width_) + x);
  }

  const Source& source_;
  const Config& config_;
  const Family& family_;
  Graph& graph_;
  Checkpoint& weights_;
  std::string prefix_;
  int width_, heads_, positions_;
  /// The position before that of the first token.
  int64_t padding_ = -1;
};

}  // namespace

std::vector<Architecture> encoders() {
  std::vector<Architecture> all;
  for (const Family& family : kFamilies) {
    for (const auto& [head, suffix] : kHeads) {
      if (head == Head::PreTraining && family.model_type != kBert.model_type) continue;
      all.push_back({family.model_type, std::string(family.name) + suffix,
                     [&family, chosen = head](const Source& source, Graph& graph) {
                       Encoder(source, family, graph).build(chosen);
                     }});
    }
  }
  return all;
}

}  // namespace rt::converter::hub
