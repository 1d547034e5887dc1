// Whisper: two convolutions over log-mel features, and then a pre-norm transformer.
#include <cmath>

#include "converter/error.h"
#include "converter/frontends/hub/encoder_decoder.h"
#include "converter/frontends/hub/log_mel.h"
#include "converter/frontends/hub/settings.h"
#include "converter/lower/attention.h"
#include "converter/lower/cache.h"
#include "converter/lower/encoder_decoder.h"
#include "converter/lower/window.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::converter::hub {
namespace {

/// The tables of the transform grow with it, and no weight could contradict it.
constexpr int kLongestFrame = 8192;

/// A processor keeps them inside its own file, and a feature extractor has one to itself.
Json feature_settings(const Folder& folder) {
  return folder.optional_json("processor_config.json")["feature_extractor"].or_else(
      folder.optional_json("preprocessor_config.json"));
}

class Whisper {
 public:
  Whisper(const Source& source, Graph& graph)
      : source_(source),
        config_(source.config),
        weights_(source.weights),
        graph_(graph),
        width_(config_.aliased("hidden_size", "d_model").count()),
        frames_(2 * int64_t{config_["max_source_positions"].count(1500)}),
        positions_(config_["max_target_positions"].count(448)),
        context_(source.options.context.value_or(positions_)) {
    require_usual(config_, {{"is_encoder_decoder", "true"}});
    // transformers reads `scale_embedding`, and never applies it.
    config_.skip(
        "apply_spec_augment begin_suppress_tokens classifier_proj_size decoder_layerdrop "
        "encoder_layerdrop forced_decoder_ids init_std mask_feature_length mask_feature_min_masks "
        "mask_feature_prob mask_time_length mask_time_min_masks mask_time_prob median_filter_width "
        "scale_embedding suppress_tokens use_weighted_layer_sum");
    if (context_ > positions_) {
      fail("the model knows only {0} positions; use --context {0} or less", positions_);
    }
  }

  void build() {
    const auto [features, window] = read_features();
    Ports ports(graph_, source_.options);
    const DeclaredAxis length = {.name = "sample_count",
                                 .range = Range{window, window + features.frame}};
    const auto [samples, ids] = declare_source_and_tokens(
        source_.options, ports, {text::kSamplesInput, DType::Float32, {{{.size = 1}, length}}},
        context_);
    const Range given = range_of(samples.size(1));
    if (given.min != window || given.max != length.range->max) {
      fail("Whisper's window of sound has one length; leave it out of --dim and --shape");
    }
    ports.declare_outputs({{"logits", decode(ids, encode(samples, features))}});

    const Folder& folder = source_.folder;
    const char* generation = text::kGenerationConfigKey;
    graph_.metadata[generation] =
        folder.json(folder.has(generation) ? generation : "config.json").dump();
    graph_.metadata[text::kSamplingRateKey] = std::to_string(features.sampling_rate);
    store_start_token(source_, 50257, config_["vocab_size"].count(), graph_);
  }

 private:
  /// With the samples of a window.
  std::pair<LogMel, int64_t> read_features() const {
    const Json given = feature_settings(source_.folder);
    const LogMel features = {.sampling_rate = given["sampling_rate"].count(16000),
                             .frame = given["n_fft"].count(400),
                             .hop = given["hop_length"].count(160),
                             .bins = config_["num_mel_bins"].count(80)};
    if (given["feature_size"].count(features.bins) != features.bins) {
      given["feature_size"].refuse(fmt::format("{}, as 'num_mel_bins' is", features.bins));
    }
    for (const char* key : {"dither", "padding_value"}) {
      if (given[key].number(0) != 0) given[key].refuse("0");
    }
    const Json seconds = given["chunk_length"];
    const int64_t window =
        seconds ? int64_t{seconds.count()} * features.sampling_rate : frames_ * features.hop;
    if (window / features.hop != frames_) {
      seconds.refuse(fmt::format("as long as the {} frames that the encoder takes", frames_));
    }
    if (features.frame % 2 != 0 || features.frame > kLongestFrame || features.frame >= window) {
      given["n_fft"].refuse(
          fmt::format("even, shorter than a chunk, and at most {}", kLongestFrame));
    }
    return {features, window};
  }

  Value encode(Value samples, const LogMel& features) const {
    const std::string body = "model.encoder.";
    // Their shapes vouch for the sizes that the features are built with.
    const Value first = weights_.tensor(body + "conv1.weight", {width_, features.bins, 3});
    const Value second = weights_.tensor(body + "conv2.weight", {width_, width_, 3});
    const Value positions = weights_.tensor(body + "embed_positions.weight", {frames_ / 2, width_});
    const auto convolve = [&](const char* name, Value x, Value weights, int stride) {
      graph_.origin = body + name;
      const Value bias = weights_.tensor(graph_.origin + ".bias", {width_});
      const lower::Window window = {{.taps = 3, .stride = stride, .before = 1, .after = 1}};
      return unary(UnaryFunction::Gelu, lower::convolution(x, weights, bias, window, 1));
    };
    graph_.origin = "log_mel";
    Value x = transpose(log_mel(samples, features), {0, 2, 1});
    x = convolve("conv2", convolve("conv1", x, first, 1), second, 2);
    graph_.origin = body + "embed_positions";
    x = transpose(x, {0, 2, 1}) + positions;

    const int heads = heads_of("encoder_attention_heads");
    const int layers = config_.aliased("num_hidden_layers", "encoder_layers").count();
    for (int i = 0; i < layers; ++i) {
      const std::string layer = fmt::format("{}layers.{}.", body, i);
      x = x + attend(layer + "self_attn", x, {}, heads, [](Value q, Value k, Value v, float scale) {
            return lower::attention({.query = q, .key = k, .value = v, .scale = scale});
          });
      x = x + feed_forward(layer, x, "encoder_ffn_dim");
    }
    return norm(body + "layer_norm", x);
  }

  Value decode(Value ids, Value sound) const {
    const std::string body = "model.decoder.";
    const auto [embeddings, output_weights] = weights_.pair(
        body + "embed_tokens.weight", "proj_out.weight", {config_["vocab_size"].count(), width_},
        config_["tie_word_embeddings"].flag(true));
    graph_.origin = body + "embed_tokens";
    Value x = gather(embeddings, ids, 0);
    graph_.origin = body + "embed_positions";
    const lower::Cache cache(graph_, context_, ids.size(1));
    const Value table = weights_.tensor(graph_.origin + ".weight", {positions_, width_});
    x = x + gather(table, cache.positions(), 0);

    const int heads = heads_of("decoder_attention_heads");
    const int layers = config_["decoder_layers"].count();
    for (int i = 0; i < layers; ++i) {
      const std::string layer = fmt::format("{}layers.{}.", body, i);
      x = x +
          attend(layer + "self_attn", x, {}, heads, [&](Value q, Value k, Value v, float scale) {
            return cache.attend(q, k, v, scale);
          });
      x = x + attend(layer + "encoder_attn", x, sound, heads, lower::attend_to_source);
      x = x + feed_forward(layer, x, "decoder_ffn_dim");
    }
    graph_.origin = "logit_rows";
    x = norm(body + "layer_norm", lower::logit_rows(x));
    graph_.origin = "proj_out";
    return linear(x, output_weights, {});
  }

  int heads_of(const char* key) const {
    const int heads = config_[key].count();
    if (width_ % heads != 0) config_[key].refuse("a divisor of 'd_model'");
    return heads;
  }

  Value norm(const std::string& name, Value x) const {
    graph_.origin = name;
    const Value gain = weights_.tensor(name + ".weight", {width_});
    return layer_norm(x, -1, gain, weights_.tensor(name + ".bias", {width_}), 1e-5F);
  }

  /// With its norm. Without a `source`, x attends to itself.
  Value attend(const std::string& name, Value x, Value source, int heads,
               const std::function<Value(Value, Value, Value, float)>& attention) const {
    x = norm(name + "_layer_norm", x);
    const auto project = [&](const char* part, Value y, bool biased) {
      return lower::split_heads(weights_.linear(name + part, y, width_, biased), heads);
    };
    const Value query = project(".q_proj", x, true);
    const Value key = project(".k_proj", source ? source : x, false);
    const Value value = project(".v_proj", source ? source : x, true);
    graph_.origin = name;
    const float scale = 1 / std::sqrt(static_cast<float>(query.size(3).value()));
    const Value mixed = lower::merge_heads(attention(query, key, value, scale));
    return weights_.linear(name + ".out_proj", mixed, width_, true);
  }

  Value feed_forward(const std::string& layer, Value x, const char* inner_key) const {
    x = norm(layer + "final_layer_norm", x);
    x = weights_.linear(layer + "fc1", x, config_[inner_key].count(), true);
    x = activate(x, config_["activation_function"], "gelu");
    return weights_.linear(layer + "fc2", x, width_, true);
  }

  const Source& source_;
  const Config& config_;
  Checkpoint& weights_;
  Graph& graph_;
  int width_;
  /// Of the features. The encoder has a position for every two.
  int64_t frames_;
  /// Of the decoder.
  int positions_, context_;
};

}  // namespace

void build_whisper(const Source& source, Graph& graph) { Whisper(source, graph).build(); }

}  // namespace rt::converter::hub
