#include <algorithm>
#include <charconv>
#include <chrono>
#include <utility>

#include "rt/generate.h"
#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/text/encoder_decoder.h"
#include "runtime/tasks/text/heap.h"
#include "runtime/tasks/text/model_sampling.h"
#include "runtime/tasks/text/prompt_lookup.h"
#include "runtime/tasks/text/stop_strings.h"
#include "runtime/tasks/text/unicode.h"

namespace rt {
namespace {

using Clock = std::chrono::steady_clock;

/// The seconds since `mark`, which moves to now.
double lap(Clock::time_point& mark) {
  const StandardFloatMode mode;
  const Clock::time_point start = std::exchange(mark, Clock::now());
  return std::chrono::duration<double>(mark - start).count();
}

bool is_decoder(const Model& model) {
  const PortInfo ids = model.input(0), logits = model.output(0);
  return model.context() > 0 && model.input_count() == 1 && ids.dtype == DType::Int64 &&
         ids.max_shape.rank() == 2 && ids.max_shape[1] > 0 && logits.dtype == DType::Float32 &&
         logits.max_shape.rank() == 3;
}

std::vector<int64_t> read_end_ids(const Model& model, const Tokenizer& tokenizer) {
  std::vector<int64_t> ids;
  for (std::string_view list = model.metadata("eos_token_ids").value_or(""); !list.empty();) {
    int64_t id = 0;
    if (std::from_chars(list.data(), list.data() + list.size(), id).ec == std::errc()) {
      ids.push_back(id);
    }
    list.remove_prefix(std::min(list.find(','), list.size() - 1) + 1);
  }
  if (const auto id = tokenizer.find(model.metadata("eos_token").value_or("")); id && ids.empty()) {
    ids.push_back(*id);
  }
  return ids;
}

/// What limits the length of a prompt, in the words of an error.
struct PromptLimit {
  PromptLimit(size_t most, bool has_encoder)
      : tokens(most),
        holder(has_encoder ? "encoder takes" : "context holds"),
        flag(has_encoder ? "--dim prompt_length=1:MAX" : "--context") {}

  size_t tokens;
  const char *holder, *flag;
};

/// Encodes a prompt. One that is far too long is refused by its start, in a time that follows the
/// context and not the text.
Result<std::vector<int64_t>> encode_prompt(const Tokenizer& tokenizer, std::string_view text,
                                           const EncodeOptions& options, const PromptLimit& limit) {
  // Few texts take this many bytes for each token, so most that fit are encoded only once.
  constexpr uint64_t kBytesPerToken = 8;
  // A cut changes only the tokens near it, which are far fewer than this.
  constexpr uint64_t kTokensNearCut = 1024;
  const uint64_t too_many = limit.tokens + kTokensNearCut;
  for (uint64_t bytes = kBytesPerToken * too_many; bytes < text.size(); bytes *= 4) {
    const std::string_view start = text::start_of(text, static_cast<size_t>(bytes));
    const Result<std::vector<int64_t>> ids = tokenizer.encode(start, options);
    RT_TRY(ids.status());
    RT_REQUIRE(ids->size() < too_many,
               "the prompt has {} tokens in the first {} of its {} bytes, but the model's {} {}; "
               "shorten it, or convert with a larger {}",
               ids->size(), start.size(), text.size(), limit.holder, limit.tokens, limit.flag);
  }
  return tokenizer.encode(text, options);
}

/// A wrong guess must leave no trace: the state must go back, and no token may depend on a later
/// one. It may where a model arrived with one dynamic scale for all the tokens of a run.
bool can_guess(const Model& model, Session& session) {
  for (size_t i = 0; i < model.operator_count(); ++i) {
    if (model.operator_info(i).type == "DynamicQuantize") return false;
  }
  return session.rewind(0).ok();
}

}  // namespace

/// Chooses the tokens of one call, and turns them into text until something ends it.
class Generator::Answer {
 public:
  Answer(std::span<const int64_t> prompt, Sampler sampler, Tokenizer tokenizer, TextStream stream,
         std::vector<int64_t> end_ids, const GenerateOptions& options)
      : options_(options),
        sampler_(std::move(sampler)),
        tokenizer_(std::move(tokenizer)),
        stream_(std::move(stream)),
        stops_(options.stop),
        end_ids_(std::move(end_ids)),
        lookup_(prompt) {}

  const text::PromptLookup& lookup() const { return lookup_; }
  /// How many more tokens it may take.
  size_t room() const { return ended_ ? 0 : options_.max_tokens - result_.tokens.size(); }
  void count_guess() { ++result_.guessed_tokens; }
  void end(StopReason reason) {
    result_.stop_reason = reason;
    ended_ = true;
  }

  Status add(std::span<const float> logits) {
    const Result<int64_t> id = sampler_.sample(logits, lookup_.text());
    RT_TRY(id.status());
    (result_.tokens.empty() ? result_.prompt_seconds : result_.generation_seconds) += lap(mark_);
    result_.tokens.push_back(*id);
    lookup_.push(*id);
    if (!options_.ignore_end && std::ranges::count(end_ids_, *id) > 0) {
      end(StopReason::EndToken);
      return {};
    }
    const Result<std::string> piece = stream_.push(*id);
    RT_TRY(piece.status());
    if (!deliver(stops_.push(*piece))) end(StopReason::Cancelled);
    if (stops_.found() || (piece->empty() && spells_stop(*id))) end(StopReason::StopString);
    return {};
  }

  Generation finish() {
    if (result_.stop_reason != StopReason::Cancelled && !stops_.found()) {
      const std::string last = stops_.push(stream_.finish());
      deliver(last + stops_.finish());
    }
    return std::move(result_);
  }

 private:
  /// A special token leaves no text, but may be named as a stop string.
  bool spells_stop(int64_t id) const {
    if (options_.stop.empty()) return false;
    const Result<std::string> name = tokenizer_.decode({&id, 1}, {.skip_special_tokens = false});
    return name.ok() && std::ranges::count(options_.stop, *name) > 0;
  }

  /// False if the caller wants no more.
  bool deliver(const std::string& piece) {
    result_.text += piece;
    return piece.empty() || !options_.on_text || options_.on_text(piece);
  }

  const GenerateOptions& options_;
  Sampler sampler_;
  Tokenizer tokenizer_;
  TextStream stream_;
  text::StopStrings stops_;
  std::vector<int64_t> end_ids_;
  text::PromptLookup lookup_;
  Generation result_;
  bool ended_ = false;
  Clock::time_point mark_ = Clock::now();
};

Generator::Generator(const Model& model, Session session, Tokenizer tokenizer,
                     SamplerOptions sampling, std::optional<Source> source)
    : session_(std::move(session)),
      tokenizer_(std::move(tokenizer)),
      chat_format_(ChatFormat::from_model(model)),
      source_(source),
      context_(static_cast<size_t>(model.context())),
      chunk_(static_cast<size_t>(model.input(0).max_shape[1])),
      longest_prompt_(source ? static_cast<size_t>(source->ids.max_shape[1]) : context_),
      bos_token_(model.metadata("bos_token").value_or("")),
      end_ids_(read_end_ids(model, tokenizer_)),
      sampler_options_(sampling),
      can_guess_(can_guess(model, session_)) {}

Result<std::optional<Generator::Source>> Generator::find_source(const Model& model,
                                                                Session& session) {
  const std::optional<std::string_view> start = model.metadata(text::kStartTokenKey);
  if (!start || model.graph_count() == 1) return std::optional<Source>();
  RT_TRY(session.select(text::kEncoderGraph));
  Source source = {.ids = session.model().input(0)};
  RT_TRY(session.select(model.graph_name(model.graph_index())));
  const std::errc fault =
      std::from_chars(start->data(), start->data() + start->size(), source.start_token).ec;
  RT_REQUIRE(
      fault == std::errc() && source.ids.dtype == DType::Int64 && source.ids.max_shape.rank() == 2,
      "the model's encoder takes no tokens, or its start token is no number; convert it again");
  return std::optional(source);
}

Result<Generator> Generator::create(const Model& model, const SessionOptions& options) {
  RT_REQUIRE(!model.metadata(text::kSamplingRateKey) || !model.metadata(text::kStartTokenKey),
             "this model takes sound, not a prompt; use `rt transcribe`, or the library rt::audio");
  RT_REQUIRE(
      is_decoder(model),
      "this model cannot generate text, for it is not a decoder with a cache that takes only "
      "token ids; convert the hub folder of a language model");
  Result<Tokenizer> tokenizer = Tokenizer::from_model(model);
  RT_TRY(tokenizer.status());
  Result<Session> session = Session::create(model, options);
  RT_TRY(session.status());
  const Result<std::optional<Source>> source = find_source(model, *session);
  RT_TRY(source.status());
  return text::using_heap([&]() -> Result<Generator> {
    const Result<SamplerOptions> sampling = text::read_sampler_options(model);
    RT_TRY(sampling.status());
    return Generator(model, std::move(*session), std::move(*tokenizer), *sampling, *source);
  });
}

Result<Generation> Generator::complete(std::string_view text, const GenerateOptions& options) {
  const Result<std::vector<int64_t>> ids =
      encode_prompt(tokenizer_, text, {.parse_special_tokens = options.parse_special_tokens},
                    {longest_prompt_, source_.has_value()});
  RT_TRY(ids.status());
  if (const auto start = tokenizer_.find(bos_token_); start && ids->empty()) {
    return complete(std::span(&*start, 1), options);
  }
  return complete(*ids, options);
}

Result<Generation> Generator::complete(std::span<const int64_t> ids,
                                       const GenerateOptions& options) {
  const TextStream stream(tokenizer_, {.continues_text = !source_});
  return text::using_heap([&] { return generate(ids, std::nullopt, stream, options); });
}

Result<Generation> Generator::chat(std::span<const ChatMessage> messages,
                                   const GenerateOptions& options) {
  RT_TRY(chat_format_.status());
  const Result<std::vector<int64_t>> ids =
      chat_format_->encode(tokenizer_, messages, options.chat, longest_prompt_);
  RT_TRY(ids.status());
  const std::optional<int64_t> end_of_turn = tokenizer_.find(chat_format_->end_of_turn());
  return text::using_heap(
      [&] { return generate(*ids, end_of_turn, TextStream(tokenizer_), options); });
}

Result<Generation> Generator::generate(std::span<const int64_t> prompt,
                                       std::optional<int64_t> end_of_turn, TextStream stream,
                                       const GenerateOptions& options) {
  RT_REQUIRE(!prompt.empty(), "the prompt is empty; give at least one character");
  const PromptLimit limit(longest_prompt_, source_.has_value());
  RT_REQUIRE(
      prompt.size() <= limit.tokens,
      "the prompt has {} tokens, but the model's {} {}; shorten it, or convert with a larger {}",
      prompt.size(), limit.holder, limit.tokens, limit.flag);
  Result<Sampler> sampler = Sampler::create(options.sampler);
  RT_TRY(sampler.status());
  RT_TRY(text::StopStrings::check(options.stop));
  std::vector<int64_t> end_ids = end_ids_;
  if (end_of_turn) end_ids.push_back(*end_of_turn);

  const std::span<const int64_t> opening =
      source_ ? std::span<const int64_t>(&source_->start_token, 1) : prompt;
  keep_shared_start(opening);
  const size_t cached_tokens = cached_.size();
  Answer answer(opening, std::move(*sampler), tokenizer_, std::move(stream), std::move(end_ids),
                options);
  if (source_ && answer.room() > 0) {
    const Status status = encode(prompt, *source_);
    if (status.code() != Code::Cancelled) RT_TRY(status);
    if (!status.ok()) answer.end(StopReason::Cancelled);
  }
  while (answer.room() > 0) {
    if (cached_.size() == context_) {
      answer.end(StopReason::ContextFull);
      break;
    }
    const size_t rows = std::min({answer.room(), context_ - cached_.size(), chunk_});
    const size_t guesses = options.prompt_lookup && can_guess_ ? rows - 1 : 0;
    const Status status = advance(answer, answer.lookup().guess(guesses));
    if (status.code() != Code::Cancelled) RT_TRY(status);
    if (!status.ok()) answer.end(StopReason::Cancelled);
  }
  Generation result = answer.finish();
  result.prompt_tokens = prompt.size();
  result.cached_tokens = cached_tokens;
  return result;
}

Status Generator::encode(std::span<const int64_t> prompt, const Source& source) {
  const Model decoder = session_.model();
  const auto length = static_cast<int64_t>(prompt.size());
  RT_TRY(session_.select(text::kEncoderGraph));
  Status status = session_.set_input(0, {DType::Int64, {1, length}, prompt.data()});
  if (status.ok()) status = session_.run();
  RT_TRY(session_.select(decoder.graph_name(decoder.graph_index())));
  RT_TRY(status);
  const std::string_view dimension = source.ids.dimensions[1];
  return dimension.empty() ? Status() : session_.set_dimension(dimension, length);
}

// Each token is sampled from its own logits, just as if it had a run to itself. A guess only
// decides whether the next row of logits is the right one.
Status Generator::advance(Answer& answer, std::span<const int64_t> guesses) {
  const std::span<const int64_t> fresh = answer.lookup().text().subspan(cached_.size());
  std::vector<int64_t> ids(fresh.begin(), fresh.end());
  ids.insert(ids.end(), guesses.begin(), guesses.end());
  *interrupted_ = false;
  const Result<std::span<const float>> logits = feed(ids, 1 + guesses.size());
  RT_TRY(logits.status());
  const size_t vocabulary = logits->size() / (1 + guesses.size());
  RT_TRY(answer.add(logits->first(vocabulary)));
  for (size_t i = 0; i < guesses.size(); ++i) {
    if (answer.room() == 0 || answer.lookup().text().back() != guesses[i] || *interrupted_) {
      keep_shared_start(answer.lookup().text());
      break;
    }
    answer.count_guess();
    RT_TRY(answer.add(logits->subspan((1 + i) * vocabulary, vocabulary)));
  }
  return {};
}

void Generator::keep_shared_start(std::span<const int64_t> prompt) {
  cached_.erase(std::ranges::mismatch(cached_, prompt.first(prompt.size() - 1)).in1, cached_.end());
  if (!session_.rewind(cached_.size()).ok()) {
    session_.reset_state();
    cached_.clear();
  }
}

Result<std::span<const float>> Generator::feed(std::span<const int64_t> ids, size_t rows) {
  while (!ids.empty()) {
    const std::span<const int64_t> chunk = ids.first(std::min(ids.size(), chunk_));
    ids = ids.subspan(chunk.size());
    const Shape shape = {1, static_cast<int64_t>(chunk.size())};
    RT_TRY(session_.set_dimension("logit_rows", ids.empty() ? static_cast<int64_t>(rows) : 0));
    RT_TRY(session_.set_input(0, {DType::Int64, shape, chunk.data()}));
    RT_TRY(session_.run());
    cached_.insert(cached_.end(), chunk.begin(), chunk.end());
  }
  const TensorView logits = session_.output(0);
  const size_t count = logits.elements() == 0 ? 0 : rows * static_cast<size_t>(logits.shape.back());
  RT_REQUIRE(count > 0 && count <= logits.elements(),
             "the model gave too few logits; convert it again");
  return logits.as<float>().last(count);
}

}  // namespace rt
