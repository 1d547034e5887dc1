#include "converter/quantize/own_text.h"

#include <algorithm>
#include <thread>

#include "converter/error.h"
#include "converter/ir/layers.h"
#include "converter/quantize/apply_plan.h"
#include "converter/warning.h"
#include "converter/writer/states.h"
#include "converter/writer/writer.h"
#include "rt/generate.h"

namespace rt::converter {
namespace {

using Text = std::vector<int64_t>;

/// Many short texts cover more subjects than a few long ones.
constexpr size_t kTextLength = 128;
constexpr double kMostTokens = 8192;
constexpr double kFewestTokens = 1024;
/// Between those limits, the tokens times the weights come to this.
constexpr double kWork = 2e12;
/// A decoder without a cache takes several runs in float to write one text.
constexpr double kWorkWithoutCache = kWork / 8;
constexpr const char* kTask = "Calibrating on text that the model writes";

double count_weights(const Plan& plan) {
  double count = 1;
  for (const auto& [node, choice] : plan) {
    if (node->op == Op::Gather) continue;
    count += static_cast<double>(weights_of(*node).constant()->elements());
  }
  return count;
}

size_t affordable_tokens(const Plan& plan, double work) {
  return static_cast<size_t>(std::clamp(work / count_weights(plan), kFewestTokens, kMostTokens));
}

/// As docs/file-format.md describes it.
bool follows_decoder_protocol(const Graph& graph) {
  if (std::ranges::none_of(graph.states, &State::context) || graph.inputs.size() != 1) return false;
  const Value ids = graph.inputs[0].value;
  const Value logits = graph.outputs[0].value;
  return ids.dtype() == DType::Int64 && ids.rank() == 2 && range_of(ids.size(0)).min <= 1 &&
         range_of(ids.size(1)).min <= 1 && logits.dtype() == DType::Float32 && logits.rank() == 3;
}

/// How the texts that a model will meet begin.
struct Opening {
  std::optional<int64_t> start_token;
  /// Whether the tokenizer puts it before every text. Otherwise it may still open a chat.
  bool usual = false;
};

Opening find_opening(const Model& model) {
  const auto json = model.metadata("tokenizer.json");
  if (!json) return {};
  const Tokenizer tokenizer = unwrap(Tokenizer::from_json(*json));
  const Text markers = unwrap(tokenizer.encode(""));
  if (!markers.empty()) return {markers.front(), true};
  return {tokenizer.find(model.metadata("bos_token").value_or(""))};
}

/// Writes a token at a time, which is bound by memory, so it uses the plainly rounded weights.
class Writer {
 public:
  Writer(const Graph& graph, const Plan& plan)
      : file_(quantized_file(graph, plan)),
        model_(unwrap(Model::view(file_, {.check_hash = false}))),
        session_(unwrap(Session::create(model_, {.threads = threads_for(plan)}))),
        sampler_(unwrap(Sampler::create({.temperature = 1}))),
        opening_(find_opening(model_)) {}

  size_t length() const { return std::min(kTextLength, static_cast<size_t>(model_.context())); }

  Text write() {
    session_.reset_state();
    Text text = {first_token()};
    while (text.size() < length()) {
      check(session_.set_input(0, {DType::Int64, {1, 1}, &text.back()}));
      check(session_.run());
      text.push_back(unwrap(sampler_.sample(session_.output(0).as<float>())));
    }
    return text;
  }

 private:
  static std::vector<std::byte> quantized_file(const Graph& graph, const Plan& plan) {
    const std::unique_ptr<Graph> quantized = Quantizer(graph, {}).apply(plan);
    copy_results_of_states(*quantized);
    return write_model(*quantized);
  }

  static size_t threads_for(const Plan& plan) {
    constexpr double kWeightsPerThread = 2e7;
    const size_t cores = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
    return std::min(static_cast<size_t>(count_weights(plan) / kWeightsPerThread) + 1, cores);
  }

  /// Three texts in four begin in the usual way, and the fourth in the other.
  int64_t first_token() {
    const bool usual = ++written_ % 4 != 0;
    if (opening_.start_token && usual == opening_.usual) return *opening_.start_token;
    // Vocabularies list their common tokens first.
    const double place = random_.uniform();
    return static_cast<int64_t>(place * place * static_cast<double>(model_.output(0).max_shape[2]));
  }

  std::vector<std::byte> file_;
  Model model_;
  Session session_;
  Sampler sampler_;
  Opening opening_;
  Random random_;
  size_t written_ = 0;
};

/// The texts are written first, so that the writer's memory is free again when the floats run.
void run_with_cache(const Graph& graph, const Plan& plan, Runner& runner,
                    const Runner::Watch& watch, const Progress& progress) {
  std::optional<Writer> writer(std::in_place, graph, plan);
  std::vector<Text> texts(affordable_tokens(plan, kWork) / writer->length());
  size_t done = 0;
  for (Text& text : texts) {
    text = writer->write();
    progress(kTask, ++done, 2 * texts.size());
  }
  writer.reset();

  const int64_t chunk = at_largest(graph.inputs[0].value.size(1));
  for (const Text& text : texts) {
    for (int64_t start = 0; start < std::ssize(text); start += chunk) {
      const Shape shape = {1, std::min(chunk, std::ssize(text) - start)};
      const Constant ids(TensorView{DType::Int64, shape, &text[start]});
      check(runner.try_run({ids}, watch, /*keep_cache=*/start > 0));
    }
    progress(kTask, ++done, 2 * texts.size());
  }
}

void run_without_cache(const Plan& plan, Generator& generator, Runner& runner,
                       const Runner::Watch& watch, const Progress& progress) {
  const size_t wanted = affordable_tokens(plan, kWorkWithoutCache);
  for (size_t tokens = 0; tokens < wanted;) {
    for (const std::vector<Sample>& group : generator.draw()) {
      for (const Sample& sample : group) {
        check(runner.try_run(sample, watch));
        tokens += sample[*generator.text_input()].elements();
      }
    }
    progress(kTask, std::min(tokens, wanted), wanted);
  }
}

}  // namespace

MomentsByWeights measure_on_own_text(const Graph& graph, const Plan& plan, Generator& generator,
                                     Runner& runner, const Progress& progress) {
  const bool has_cache = follows_decoder_protocol(graph);
  if (!has_cache && !generator.text_input()) return {};
  if (std::ranges::none_of(plan, [](const auto& entry) { return entry.second.bits == 4; })) {
    return {};
  }
  try {
    return measure_block_inputs(graph, plan, SIZE_MAX, [&](const Runner::Watch& watch) {
      if (has_cache) {
        run_with_cache(graph, plan, runner, watch, progress);
      } else {
        run_without_cache(plan, generator, runner, watch, progress);
      }
    });
  } catch (const Error& error) {
    warn(
        "the model cannot write text to fit its 4-bit weights to, so they lose more accuracy; give "
        "real inputs with --calibration. {}",
        error.what());
    return {};
  }
}

}  // namespace rt::converter
