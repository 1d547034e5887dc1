#include <algorithm>
#include <charconv>
#include <chrono>
#include <utility>

#include "rt/generate.h"
#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/text/heap.h"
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

/// Encodes a prompt. One that is far too long is refused by its start, in a time that follows the
/// context and not the text.
Result<std::vector<int64_t>> encode_prompt(const Tokenizer& tokenizer, std::string_view text,
                                           const EncodeOptions& options, size_t context) {
  // Few texts take this many bytes for each token, so most that fit are encoded only once.
  constexpr uint64_t kBytesPerToken = 8;
  // A cut changes only the tokens near it, which are far fewer than this.
  constexpr uint64_t kTokensNearCut = 1024;
  const uint64_t too_many = context + kTokensNearCut;
  for (uint64_t bytes = kBytesPerToken * too_many; bytes < text.size(); bytes *= 4) {
    const std::string_view start = text::start_of(text, static_cast<size_t>(bytes));
    const Result<std::vector<int64_t>> ids = tokenizer.encode(start, options);
    RT_TRY(ids.status());
    RT_REQUIRE(ids->size() < too_many,
               "the prompt has {} tokens in the first {} of its {} bytes, but the model's context "
               "holds {}; shorten it, or convert with a larger --context",
               ids->size(), start.size(), text.size(), context);
  }
  return tokenizer.encode(text, options);
}

/// False if the caller wants no more.
bool deliver(const std::string& piece, const GenerateOptions& options, Generation& result) {
  result.text += piece;
  return piece.empty() || !options.on_text || options.on_text(piece);
}

}  // namespace

Generator::Generator(const Model& model, Session session, Tokenizer tokenizer)
    : session_(std::move(session)),
      tokenizer_(std::move(tokenizer)),
      chat_format_(ChatFormat::from_model(model)),
      context_(static_cast<size_t>(model.context())),
      chunk_(static_cast<size_t>(model.input(0).max_shape[1])),
      bos_token_(model.metadata("bos_token").value_or("")),
      end_ids_(read_end_ids(model, tokenizer_)) {}

Result<Generator> Generator::create(const Model& model, const SessionOptions& options) {
  RT_REQUIRE(
      is_decoder(model),
      "this model cannot generate text, for it is not a decoder with a cache that takes only "
      "token ids; convert the hub folder of a language model");
  Result<Tokenizer> tokenizer = Tokenizer::from_model(model);
  RT_TRY(tokenizer.status());
  Result<Session> session = Session::create(model, options);
  RT_TRY(session.status());
  return text::using_heap([&]() -> Result<Generator> {
    return Generator(model, std::move(*session), std::move(*tokenizer));
  });
}

Result<Generation> Generator::complete(std::string_view text, const GenerateOptions& options) {
  const Result<std::vector<int64_t>> ids = encode_prompt(
      tokenizer_, text, {.parse_special_tokens = options.parse_special_tokens}, context_);
  RT_TRY(ids.status());
  if (const auto start = tokenizer_.find(bos_token_); start && ids->empty()) {
    return complete(std::span(&*start, 1), options);
  }
  return complete(*ids, options);
}

Result<Generation> Generator::complete(std::span<const int64_t> ids,
                                       const GenerateOptions& options) {
  const TextStream stream(tokenizer_, {.continues_text = true});
  return text::using_heap([&] { return generate(ids, std::nullopt, stream, options); });
}

Result<Generation> Generator::chat(std::span<const ChatMessage> messages,
                                   const GenerateOptions& options) {
  RT_TRY(chat_format_.status());
  const Result<std::vector<int64_t>> ids =
      chat_format_->encode(tokenizer_, messages, options.chat, context_);
  RT_TRY(ids.status());
  const std::optional<int64_t> end_of_turn = tokenizer_.find(chat_format_->end_of_turn());
  return text::using_heap(
      [&] { return generate(*ids, end_of_turn, TextStream(tokenizer_), options); });
}

Result<Generation> Generator::generate(std::span<const int64_t> prompt,
                                       std::optional<int64_t> end_of_turn, TextStream stream,
                                       const GenerateOptions& options) {
  RT_REQUIRE(!prompt.empty(), "the prompt is empty; give at least one character");
  RT_REQUIRE(prompt.size() <= context_,
             "the prompt has {} tokens, but the model's context holds {}; shorten it, or convert "
             "with a larger --context",
             prompt.size(), context_);
  Result<Sampler> sampler = Sampler::create(options.sampler);
  RT_TRY(sampler.status());

  keep_shared_start(prompt);
  Generation result{.prompt_tokens = prompt.size(), .cached_tokens = cached_.size()};
  Clock::time_point mark = Clock::now();
  while (result.tokens.size() < options.max_tokens) {
    if (cached_.size() == context_) {
      result.stop_reason = StopReason::ContextFull;
      break;
    }
    const bool first = result.tokens.empty();
    const auto logits =
        feed(first ? prompt.subspan(cached_.size()) : std::span(result.tokens).last(1));
    if (logits.status().code() == Code::Cancelled) {
      result.stop_reason = StopReason::Cancelled;
      return result;
    }
    RT_TRY(logits.status());
    const Result<int64_t> chosen = sampler->sample(*logits);
    RT_TRY(chosen.status());
    const int64_t id = result.tokens.emplace_back(*chosen);
    (first ? result.prompt_seconds : result.generation_seconds) += lap(mark);

    if (!options.ignore_end && (id == end_of_turn || std::ranges::count(end_ids_, id) > 0)) {
      result.stop_reason = StopReason::EndToken;
      break;
    }
    const Result<std::string> piece = stream.push(id);
    RT_TRY(piece.status());
    if (!deliver(*piece, options, result)) {
      result.stop_reason = StopReason::Cancelled;
      return result;
    }
  }
  deliver(stream.finish(), options, result);
  return result;
}

void Generator::keep_shared_start(std::span<const int64_t> prompt) {
  cached_.erase(std::ranges::mismatch(cached_, prompt.first(prompt.size() - 1)).in1, cached_.end());
  if (!session_.rewind(cached_.size()).ok()) {
    session_.reset_state();
    cached_.clear();
  }
}

Result<std::span<const float>> Generator::feed(std::span<const int64_t> ids) {
  while (!ids.empty()) {
    const std::span<const int64_t> chunk = ids.first(std::min(ids.size(), chunk_));
    ids = ids.subspan(chunk.size());
    const Shape shape = {1, static_cast<int64_t>(chunk.size())};
    RT_TRY(session_.set_dimension("logit_rows", ids.empty() ? 1 : 0));
    RT_TRY(session_.set_input(0, {DType::Int64, shape, chunk.data()}));
    RT_TRY(session_.run());
    cached_.insert(cached_.end(), chunk.begin(), chunk.end());
  }
  const TensorView logits = session_.output(0);
  RT_REQUIRE(logits.elements() > 0, "the model gave no logits; convert it again");
  return logits.as<float>().last(static_cast<size_t>(logits.shape.back()));
}

}  // namespace rt
