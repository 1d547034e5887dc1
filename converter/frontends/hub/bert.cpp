#include <algorithm>
#include <limits>

#include "converter/error.h"
#include "converter/frontends/hub/architectures.h"
#include "converter/frontends/hub/checkpoint.h"
#include "converter/frontends/hub/sentence.h"
#include "converter/frontends/inputs.h"
#include "converter/lower/attention.h"

namespace rt::converter::hub {
namespace {

class Bert {
 public:
  Bert(const Source& source, Graph& graph)
      : source_(source),
        config_(source.config),
        graph_(graph),
        weights_(source.folder, graph),
        // A checkpoint with a head keeps the encoder under a name of its own.
        prefix_(weights_.has("bert.embeddings.word_embeddings.weight") ? "bert." : ""),
        width_(config_["hidden_size"].count()),
        positions_(config_["max_position_embeddings"].count(512)) {
    if (config_["position_embedding_type"].text("absolute") != "absolute") {
      config_["position_embedding_type"].refuse("absolute");
    }
    if (config_["is_decoder"].flag(false)) config_["is_decoder"].refuse("false");
  }

  void build() {
    const Json trained = read_json(source_.folder / "sentence_bert_config.json")["max_seq_length"];
    const std::vector<DeclaredAxis> shape = {
        {.name = "batch_size"},
        {.name = "sequence_length",
         .range = Range{1, std::min(trained.count(positions_), positions_)}}};
    Ports ports(graph_, source_.options);
    const std::vector<Value> inputs =
        ports.declare_inputs({{"input_ids", DType::Int64, shape},
                              {"attention_mask", DType::Int64, shape},
                              {"token_type_ids", DType::Int64, shape}});
    Value x = embed(inputs[0], inputs[2]);

    // A finite mask keeps a row of nothing but padding from giving NaN.
    graph_.origin = "attention_mask";
    const Value mask = lower::additive_mask(reshape(inputs[1], {x.size(0), 1, 1, x.size(1)}),
                                            std::numeric_limits<float>::lowest());
    for (int i = 0; i < config_["num_hidden_layers"].count(); ++i) {
      x = layer(fmt::format("{}encoder.layer.{}.", prefix_, i), x, mask);
    }

    std::vector<DeclaredOutput> outputs = {{"last_hidden_state", x}};
    if (const Value sentence = sentence_embedding(source_.folder, x, inputs[1])) {
      outputs.push_back({"sentence_embedding", sentence});
    }
    ports.declare_outputs(outputs);
  }

 private:
  Value embed(Value ids, Value types) const {
    if (at_largest(ids.size(1)) > positions_) {
      fail("the model knows only {0} positions; use --dim sequence_length=1:{0}", positions_);
    }
    const auto table = [&](const std::string& name, int rows) {
      graph_.origin = prefix_ + "embeddings." + name;
      return weights_.tensor(graph_.origin + ".weight", {rows, width_});
    };
    Value x = gather(table("word_embeddings", config_["vocab_size"].count()), ids, 0);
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
  Checkpoint weights_;
  std::string prefix_;
  int width_, positions_;
};

}  // namespace

void build_bert(const Source& source, Graph& graph) { Bert(source, graph).build(); }

}  // namespace rt::converter::hub
