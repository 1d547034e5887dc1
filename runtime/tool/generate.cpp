#include "rt/generate.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/files/printable.h"
#include "runtime/files/text_file.h"
#include "runtime/platform/process.h"
#include "runtime/tool/commands.h"
#include "runtime/tool/json.h"
#include "runtime/tool/load.h"
#include "runtime/tool/memory.h"
#include "runtime/tool/one_text.h"
#include "runtime/tool/timing.h"

namespace rt::tool {

#ifdef RT_HAS_TEXT

namespace {

const char* name_of(StopReason reason) {
  switch (reason) {
    case StopReason::EndToken: return "end_token";
    case StopReason::MaxTokens: return "max_tokens";
    case StopReason::ContextFull: return "context_full";
    case StopReason::StopString: return "stop_string";
    default: return "cancelled";
  }
}

double rate(size_t tokens, double seconds) {
  return seconds > 0 ? static_cast<double>(tokens) / seconds : 0;
}

Json report_of(const Generation& result, const Session& session) {
  // The first token comes from the prompt's run.
  const size_t later_tokens = std::max<size_t>(result.tokens.size(), 1) - 1;
  return {{"text", result.text},
          {"stop_reason", name_of(result.stop_reason)},
          {"prompt_tokens", result.prompt_tokens},
          {"cached_tokens", result.cached_tokens},
          {"generated_tokens", result.tokens.size()},
          {"guessed_tokens", result.guessed_tokens},
          {"prompt_tokens_per_s",
           rate(result.prompt_tokens - result.cached_tokens, result.prompt_seconds)},
          {"tokens_per_s", rate(later_tokens, result.generation_seconds)},
          {"isa", session.isa()},
          {"threads", session.threads()}};
}

bool print_piece(std::string_view piece) {
  return std::fwrite(piece.data(), 1, piece.size(), stdout) == piece.size() &&
         std::fflush(stdout) == 0;
}

GenerateOptions settings_for(const Options& options, const Generator& generator,
                             size_t max_tokens) {
  GenerateOptions settings = options.generation;
  settings.max_tokens = options.max_new_tokens.value_or(max_tokens);
  const SamplerOptions& own = generator.sampler_options();
  settings.sampler.temperature = options.temperature.value_or(own.temperature);
  settings.sampler.top_k = options.top_k.value_or(own.top_k);
  settings.sampler.top_p = options.top_p.value_or(own.top_p);
  settings.sampler.repetition_penalty = options.repetition_penalty.value_or(own.repetition_penalty);
  if (!options.json) settings.on_text = print_piece;
  return settings;
}

void note(const std::string& message) {
  std::fprintf(stderr, "rt: %s\n", io::printable_lines(message).c_str());
}

/// While one lives, Ctrl-C ends the answer and not the program.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(Generator& generator) {
    generator.clear_cancel();
    target = &generator;
    platform::on_interrupt([](int) { target.load()->cancel(); });
  }
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
  ~CancelOnInterrupt() { platform::on_interrupt(nullptr); }

  static inline std::atomic<Generator*> target = nullptr;
};

/// A chat that forgets its oldest turns when the context runs out.
class Conversation {
 public:
  Conversation(const Model& model, const Options& options)
      : format_(value_of(ChatFormat::from_model(model))),
        generator_(value_of(Generator::create(model, session_options(options)))),
        settings_(settings_for(options, generator_, kMaxTokens)),
        context_(static_cast<size_t>(model.context())) {
    if (options.system) messages_.push_back({"system", *options.system});
    first_turn_ = std::ssize(messages_);
  }

  Generator& generator() { return generator_; }

  /// A message that is refused changes nothing.
  Result<Generation> answer(const std::string& message) {
    std::vector<ChatMessage> messages = messages_;
    messages.push_back({"user", message});
    const size_t forgotten = make_room(messages);
    Result<Generation> result = generator_.chat(messages, settings_);
    if (!result.ok()) return result;
    messages.push_back({"assistant", result->text});
    messages_ = std::move(messages);
    forgotten_ = forgotten;
    return result;
  }

  /// Tells what the last answer had to do without.
  void explain(const Generation& result) const {
    if (forgotten_ > 0) {
      note("the model has forgotten the oldest " + std::to_string(forgotten_) +
           " messages, to make room in its context of " + std::to_string(context_) + " tokens");
    }
    if (result.stop_reason == StopReason::ContextFull) {
      note("the context is full, so the answer is cut short; convert with a larger --context");
    } else if (result.stop_reason == StopReason::MaxTokens) {
      note("the answer is cut short; raise --max-tokens");
    }
  }

 private:
  static constexpr size_t kMaxTokens = 1024;

  bool fits(std::span<const ChatMessage> messages, size_t tokens) const {
    return format_.encode(generator_.tokenizer(), messages, settings_.chat, tokens).ok();
  }

  /// All that stays must be computed again, so it frees half of the context at once. Gives the
  /// number of messages that it removed.
  size_t make_room(std::vector<ChatMessage>& messages) const {
    if (fits(messages, context_ - std::min(settings_.max_tokens, context_ / 4))) return 0;
    const size_t before = messages.size();
    while (std::ssize(messages) > first_turn_ + 1 && !fits(messages, context_ / 2)) {
      messages.erase(messages.begin() + first_turn_, messages.begin() + first_turn_ + 2);
    }
    return before - messages.size();
  }

  ChatFormat format_;
  Generator generator_;
  GenerateOptions settings_;
  size_t context_;
  std::vector<ChatMessage> messages_;
  std::ptrdiff_t first_turn_ = 0;
  size_t forgotten_ = 0;
};

/// The next line that is not blank, or nothing at the end of the input.
std::optional<std::string> read_message(bool interactive) {
  while (true) {
    if (interactive) std::fputs("> ", stderr);
    std::optional<std::string> next = platform::read_line();
    if (!next) return {};
    std::string& line = *next;
    if (line.ends_with('\r')) line.pop_back();
    if (line.starts_with(io::kByteOrderMark)) line.erase(0, io::kByteOrderMark.size());
    if (line.find_first_not_of(" \t") != std::string::npos) return next;
  }
}

}  // namespace

void chat(const Options& options) {
  const Model model = open_model(options);
  Conversation conversation(model, options);
  const bool interactive = platform::input_is_terminal();
  if (interactive) {
    std::fprintf(stderr, "Ctrl-C stops an answer, and %s ends the chat.\n",
                 platform::end_of_input_keys());
  }
  while (const std::optional<std::string> message = read_message(interactive)) {
    std::optional<CancelOnInterrupt> cancelling;
    if (interactive) cancelling.emplace(conversation.generator());
    const Result<Generation> answer = conversation.answer(*message);
    if (!answer.ok()) {
      if (!interactive) check(answer.status());
      note(answer.status().message());
      continue;
    }
    const Json report = report_of(*answer, conversation.generator().session());
    if (!print_piece(options.json ? report.dump() + "\n" : "\n")) return;
    conversation.explain(*answer);
  }
  if (interactive) std::fputs("\n", stderr);
}

void generate(const Options& options) {
  const std::string prompt =
      options.prompt_file ? read_one_text(*options.prompt_file) : options.prompt;
  const MemoryMeter memory;
  const Stopwatch loading;
  const Model model = open_model(options);
  Generator generator = value_of(Generator::create(model, session_options(options)));
  const double load_ms = loading.ms();
  const GenerateOptions settings = settings_for(options, generator, GenerateOptions().max_tokens);

  std::vector<ChatMessage> messages;
  if (options.system) messages.push_back({"system", *options.system});
  messages.push_back({"user", prompt});
  const Generation result = value_of(options.chat ? generator.chat(messages, settings)
                                                  : generator.complete(prompt, settings));
  if (options.json) {
    const std::optional<int64_t> private_bytes = memory.grown_bytes();
    Json report = report_of(result, generator.session());
    report["load_ms"] = load_ms;
    if (private_bytes) report["private_bytes"] = *private_bytes;
    print_json(report);
  } else {
    print_piece("\n");
  }
  if (result.stop_reason == StopReason::ContextFull) {
    throw std::runtime_error("the context of " + std::to_string(model.context()) +
                             " tokens is full, so the text is cut short; lower --max-tokens, or "
                             "convert with a larger --context");
  }
}

#else

void generate(const Options& /*options*/) {
  throw std::runtime_error(
      "this build cannot generate text; build it with RT_BUILD_TEXT on, and with Oniguruma and "
      "utf8proc for this target, as docs/cross-compiling.md describes");
}

void chat(const Options& options) { generate(options); }

#endif

}  // namespace rt::tool
