#include <algorithm>
#include <limits>

#include "converter/error.h"
#include "converter/frontends/hub/architectures.h"
#include "converter/frontends/hub/sentence.h"
#include "converter/frontends/hub/settings.h"
#include "converter/frontends/inputs.h"
#include "converter/lower/attention.h"
#include "converter/lower/shapes.h"

namespace rt::converter::hub {
namespace {

enum class Head : uint8_t { None, MaskedLm, PreTraining };

class Bert {
 public:
  Bert(const Source& source, Graph& graph)
      : source_(source),
        config_(source.config),
        graph_(graph),
        weights_(source.weights),
        // A checkpoint with a head keeps the encoder under a name of its own.
        prefix_(weights_.has("bert.embeddings.position_embeddings.weight") ? "bert." : ""),
        width_(config_["hidden_size"].count()),
        positions_(config_["max_position_embeddings"].count(512)) {
    require_usual(config_, {{"position_embedding_type", R"("absolute")"},
                            {"is_decoder", "false"},
                            {"is_causal", "false"},
                            {"add_cross_attention", "false"}});
    // Older releases of transformers saved these buffers, which only stand in for absent inputs.
    weights_.skip("embeddings.position_ids");
    weights_.skip("embeddings.token_type_ids");
  }

  void build(Head head) {
    const SentenceModules modules(source_.folder);
    if (modules.has_pooling()) {
      // The modules take the place of any head that the encoder was pre-trained with.
      head = Head::None;
      weights_.skip("cls.predictions.");
      weights_.skip("cls.seq_relationship.");
    }
    const std::vector<DeclaredAxis> shape = {
        {.name = "batch_size"},
        {.name = "sequence_length", .range = Range{1, modules.longest_text(positions_)}}};
    Ports ports(graph_, source_.options);
    const std::vector<Value> inputs =
        ports.declare_inputs({{"input_ids", DType::Int64, shape},
                              {"attention_mask", DType::Int64, shape},
                              {"token_type_ids", DType::Int64, shape}});
    const auto [words, output_weights] = vocabulary_tables(head);
    Value x = embed(inputs[0], inputs[2], words);

    // A finite mask keeps a row of nothing but padding from giving NaN.
    graph_.origin = "attention_mask";
    const Value mask = lower::additive_mask(reshape(inputs[1], {x.size(0), 1, 1, x.size(1)}),
                                            std::numeric_limits<float>::lowest());
    for (int i = 0; i < config_["num_hidden_layers"].count(); ++i) {
      x = layer(fmt::format("{}encoder.layer.{}.", prefix_, i), x, mask);
    }

    if (head == Head::PreTraining) {
      ports.declare_outputs({{"prediction_logits", predict_tokens(x, output_weights)},
                             {"seq_relationship_logits", predict_next_sentence(x)}});
      return;
    }
    // Published checkpoints keep these from pre-training, though only that task's output reads
    // them.
    weights_.skip(prefix_ + "pooler.dense.");
    if (head == Head::MaskedLm) {
      weights_.skip("cls.seq_relationship.");
      ports.declare_outputs({{"logits", predict_tokens(x, output_weights)}});
    } else if (modules.has_pooling()) {
      ports.declare_outputs(
          {{"last_hidden_state", x}, {"sentence_embedding", modules.embed(x, inputs[1])}});
    } else {
      ports.declare_outputs({{"last_hidden_state", x}});
    }
  }

 private:
  /// Of the input, and of the head if there is one.
  std::pair<Value, Value> vocabulary_tables(Head head) const {
    const std::string input = prefix_ + "embeddings.word_embeddings.weight";
    const Shape shape = {config_["vocab_size"].count(), width_};
    if (head == Head::None) return {weights_.tensor(input, shape), {}};
    return weights_.pair(input, "cls.predictions.decoder.weight", shape,
                         config_["tie_word_embeddings"].flag(true));
  }

  Value predict_tokens(Value x, Value table) const {
    const std::string name = "cls.predictions.";
    x = weights_.linear(name + "transform.dense", x, width_, /*biased=*/true);
    x = norm(name + "transform.LayerNorm", activate(x, config_["hidden_act"], "gelu"));
    // The head has a copy of its decoder's bias, and many checkpoints store only that.
    const std::string bias = name + (weights_.has(name + "decoder.bias") ? "decoder.bias" : "bias");
    weights_.skip(name + "bias");
    graph_.origin = name + "decoder";
    return linear(x, table, weights_.tensor(bias, {table.size(0).value()}));
  }

  Value predict_next_sentence(Value x) const {
    const Value first = lower::slice_at(x, 1, 0);
    const Value pooled = weights_.linear(prefix_ + "pooler.dense", first, width_, /*biased=*/true);
    return weights_.linear("cls.seq_relationship", unary(UnaryFunction::Tanh, pooled), 2,
                           /*biased=*/true);
  }

  Value embed(Value ids, Value types, Value words) const {
    if (at_largest(ids.size(1)) > positions_) {
      fail("the model knows only {0} positions; use --dim sequence_length=1:{0}", positions_);
    }
    const auto table = [&](const std::string& name, int rows) {
      graph_.origin = prefix_ + "embeddings." + name;
      return weights_.tensor(graph_.origin + ".weight", {rows, width_});
    };
    graph_.origin = prefix_ + "embeddings.word_embeddings";
    Value x = gather(words, ids, 0);
    x = x + gather(table("token_type_embeddings", config_["type_vocab_size"].count(2)), types, 0);
    x = x + slice(table("position_embeddings", positions_), 0, 0, ids.size(1));
    return norm(prefix_ + "embeddings.LayerNorm", x);
  }

  Value norm(const std::string& name, Value x) const {
    graph_.origin = name;
    const bool from_tensorflow = weights_.has(name + ".gamma");
    const Value gain = weights_.tensor(name + (from_tensorflow ? ".gamma" : ".weight"), {width_});
    const Value bias = weights_.tensor(name + (from_tensorflow ? ".beta" : ".bias"), {width_});
    return layer_norm(x, -1, gain, bias, config_["layer_norm_eps"].fraction(1e-12F));
  }

  Value layer(const std::string& name, Value x, Value mask) const {
    const auto dense = [&](const std::string& part, Value input, int outputs) {
      return weights_.linear(name + part, input, outputs, /*biased=*/true);
    };
    const auto heads = [&](const std::string& part) {
      return lower::split_heads(dense("attention.self." + part, x, width_),
                                config_["num_attention_heads"].count());
    };
    const lower::Attention job = {heads("query"), heads("key"), heads("value"), mask};
    graph_.origin = name + "attention.self";
    const Value mixed = lower::merge_heads(lower::attention(job));
    x = norm(name + "attention.output.LayerNorm",
             dense("attention.output.dense", mixed, width_) + x);
    const Value inner =
        activate(dense("intermediate.dense", x, config_["intermediate_size"].count()),
                 config_["hidden_act"], "gelu");
    return norm(name + "output.LayerNorm", dense("output.dense", inner, width_) + x);
  }

  const Source& source_;
  const Json& config_;
  Graph& graph_;
  Checkpoint& weights_;
  std::string prefix_;
  int width_, positions_;
};

}  // namespace

void build_bert(const Source& source, Graph& graph) { Bert(source, graph).build(Head::None); }

void build_bert_for_masked_lm(const Source& source, Graph& graph) {
  Bert(source, graph).build(Head::MaskedLm);
}

void build_bert_for_pretraining(const Source& source, Graph& graph) {
  Bert(source, graph).build(Head::PreTraining);
}

}  // namespace rt::converter::hub
