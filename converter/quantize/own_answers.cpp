#include "converter/quantize/own_answers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <thread>

#include "converter/error.h"
#include "converter/lower/encoder_decoder.h"
#include "converter/quantize/apply_plan.h"
#include "converter/samples/example_texts.h"
#include "converter/samples/speech.h"
#include "converter/samples/text_feed.h"
#include "converter/writer/writer.h"
#include "rt/generate.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::converter {
namespace {

/// Generated samples take about this many multiply-adds together, within the two limits.
constexpr double kWork = 1.5e11;
constexpr size_t kFewestSamples = 2, kMostSamples = 48;
constexpr int64_t kLongestAnswer = 96;
/// Cooler answers repeat themselves, and warmer ones lose sight of the source.
constexpr float kTemperature = 0.6F;

/// The numbers that an entry of the metadata lists, with commas between them.
std::vector<int64_t> numbers_in(const Graph& graph, const char* key) {
  std::vector<int64_t> numbers;
  const auto entry = graph.metadata.find(key);
  if (entry == graph.metadata.end()) return numbers;
  for (std::string_view list = entry->second; !list.empty();) {
    std::from_chars(list.data(), list.data() + list.size(), numbers.emplace_back());
    list.remove_prefix(std::min(list.find(','), list.size() - 1) + 1);
  }
  return numbers;
}

bool takes_sound(const Graph& graph) { return graph.inputs[0].value.dtype() == DType::Float32; }

/// With the metadata, for its tokenizer and its sampling rate.
std::unique_ptr<Graph> encoder_to_feed(const Graph& graph) {
  std::unique_ptr<Graph> encoder = lower::encoder_of(graph);
  encoder->metadata = graph.metadata;
  return encoder;
}

/// Writes a token at a time, so it runs the two halves, and with plainly rounded weights.
class Answerer final : private Observer {
 public:
  Answerer(const Graph& graph, const Plan& plan)
      : file_(quantized_file(graph, plan)),
        model_(unwrap(Model::view(file_, {.check_hash = false}))),
        session_(unwrap(Session::create(model_, {.threads = threads_for(file_.size())}))),
        sampler_(unwrap(Sampler::create({.temperature = kTemperature}))),
        start_(numbers_in(graph, text::kStartTokenKey).at(0)),
        ends_(numbers_in(graph, "eos_token_ids")),
        longest_(std::min(kLongestAnswer, at_largest(graph.inputs[1].value.size(1)))) {}

  /// The decoder's input: the start token, and the answer without its end token.
  Constant answer(const Constant& source) {
    check(session_.select(text::kEncoderGraph));
    const std::string_view dimension = session_.model().input(0).dimensions[1];
    check(session_.set_input(0, source.view()));
    check(session_.run(this));
    check(session_.select(text::kDecoderGraph));
    if (!dimension.empty()) check(session_.set_dimension(dimension, source.shape()[1]));
    check(session_.rewind(0));
    std::vector<int64_t> tokens = {start_};
    while (std::ssize(tokens) < longest_) {
      check(session_.set_input(0, {DType::Int64, {1, 1}, &tokens.back()}));
      check(session_.run(this));
      const int64_t next = unwrap(sampler_.sample(session_.output(0).as<float>()));
      if (std::ranges::count(ends_, next) > 0) break;
      tokens.push_back(next);
    }
    return {{1, std::ssize(tokens)}, tokens};
  }

  /// The multiply-adds of all answers so far.
  double work() const { return work_; }

 private:
  static std::vector<std::byte> quantized_file(const Graph& graph, const Plan& plan) {
    const std::unique_ptr<Graph> whole = Quantizer(graph, {}).apply(plan);
    const std::unique_ptr<Graph> decoder = lower::decoder_of(*whole);
    const std::unique_ptr<Graph> encoder = lower::encoder_of(*whole);
    return ModelFile(std::array<const Graph*, 2>{decoder.get(), encoder.get()}).bytes();
  }

  static size_t threads_for(size_t file_bytes) {
    constexpr size_t kBytesPerThread = 50'000'000;
    const size_t cores = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
    return std::min(file_bytes / kBytesPerThread + 1, cores);
  }

  void after(const OperatorEvent& event) override {
    work_ += static_cast<double>(event.multiply_adds);
  }

  std::vector<std::byte> file_;
  Model model_;
  Session session_;
  Sampler sampler_;
  int64_t start_;
  std::vector<int64_t> ends_;
  int64_t longest_;
  double work_ = 0;
};

/// A task of the kind that such models are trained on.
std::string example_prompt(Random& random) {
  constexpr std::array kTasks = {
      "translate English to German: ",      "translate English to French: ",         "summarize: ",
      "Answer the question, and say why. ", "Write a story that starts with this: ", ""};
  const auto task = static_cast<size_t>(random.uniform() * kTasks.size()) % kTasks.size();
  std::string prompt = kTasks[task] + example_text(/*pairs=*/task >= 2, random);
  std::ranges::replace(prompt, '\t', ' ');
  return prompt;
}

/// A tokenizer for another language gives its unknown token for most of a prompt.
bool is_legible(const std::vector<int64_t>& ids) {
  return std::ranges::none_of(
      ids, [&](int64_t id) { return 3 * std::ranges::count(ids, id) > std::ssize(ids); });
}

/// Every table of embeddings has a row for each logit.
Constant random_tokens(const Graph& graph, Random& random) {
  const Range range = range_of(graph.inputs[0].value.size(1));
  const auto length = static_cast<int64_t>(random.uniform(8, 64));
  const auto vocabulary = static_cast<double>(graph.outputs[0].value.size(-1).value());
  Constant tokens(DType::Int64, {1, std::clamp(length, range.min, range.max)});
  for (int64_t& token : tokens.as<int64_t>()) {
    token = static_cast<int64_t>(random.uniform() * vocabulary);
  }
  return tokens;
}

Constant speech(const Graph& graph, Random& random) {
  const int64_t length = range_of(graph.inputs[0].value.size(1)).min;
  // The voice's band needs the lower rate. At other rates it is only slowed down or sped up.
  const int64_t rate =
      std::clamp<int64_t>(numbers_in(graph, text::kSamplingRateKey).at(0), 16000, 48000);
  return {{1, length},
          synthetic_speech(static_cast<size_t>(length), static_cast<int>(rate), random)};
}

class AnsweredSamples final : public Samples {
 public:
  AnsweredSamples(const Graph& graph, const Options& options)
      : encoder_(encoder_to_feed(graph)),
        sources_(open_samples(options.quantize.calibration, *encoder_, nullptr)) {
    Answerer answerer(graph, make_plan(graph, {}, {.target = options.quantize.target}));
    sources_->for_each([&](const Sample& source) {
      answers_.push_back(answerer.answer(source[0]));
      options.progress("Writing answers to the samples", answers_.size(), sources_->size());
    });
  }

  size_t size() const override { return answers_.size(); }
  void for_each(const std::function<void(const Sample&)>& visit) const override {
    size_t index = 0;
    sources_->for_each([&](const Sample& source) { visit({source[0], answers_.at(index++)}); });
  }
  std::string preprocessing() const override { return sources_->preprocessing(); }

 private:
  std::unique_ptr<Graph> encoder_;
  std::unique_ptr<Samples> sources_;
  std::vector<Constant> answers_;
};

}  // namespace

std::vector<Sample> answer_generated_sources(const Graph& graph, const Plan& plan, Random& random) {
  std::optional<TextFeed> feed;
  if (!takes_sound(graph) && has_tokenizer(graph)) feed.emplace(*encoder_to_feed(graph));
  const auto make_source = [&] {
    if (takes_sound(graph)) return speech(graph, random);
    if (feed) {
      const std::vector<Encoding> parts = feed->encode(example_prompt(random));
      if (!parts.empty() && is_legible(parts[0].ids)) return Constant(feed->sample(parts[0])[0]);
    }
    return random_tokens(graph, random);
  };
  Answerer answerer(graph, plan);
  std::vector<Sample> samples;
  while (samples.size() < (answerer.work() < kWork ? kMostSamples : kFewestSamples)) {
    const Constant source = make_source();
    samples.push_back({source, answerer.answer(source)});
  }
  return samples;
}

std::string describe_generated_sources(const Graph& graph) {
  const char* text = has_tokenizer(graph) ? "example prompts" : "random tokens";
  return fmt::format("{}, with the model's own answers",
                     takes_sound(graph) ? "synthetic speech" : text);
}

std::unique_ptr<Samples> answer_calibration_sources(const Graph& graph, const Options& options) {
  return std::make_unique<AnsweredSamples>(graph, options);
}

}  // namespace rt::converter
