#include "rt/generate.h"

#include <cstdint>
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/files/text_file.h"
#include "runtime/tool/commands.h"
#include "runtime/tool/json.h"
#include "runtime/tool/load.h"
#include "runtime/tool/memory.h"
#include "runtime/tool/timing.h"

namespace rt::tool {

#ifdef RT_HAS_TEXT

namespace {

const char* name_of(StopReason reason) {
  switch (reason) {
    case StopReason::EndToken: return "end_token";
    case StopReason::MaxTokens: return "max_tokens";
    case StopReason::ContextFull: return "context_full";
    default: return "cancelled";
  }
}

double rate(size_t tokens, double seconds) {
  return seconds > 0 ? static_cast<double>(tokens) / seconds : 0;
}

void print_report(const Generation& result, const Session& session, double load_ms,
                  std::optional<int64_t> private_bytes) {
  Json json = {{"text", result.text},
               {"stop_reason", name_of(result.stop_reason)},
               {"prompt_tokens", result.prompt_tokens},
               {"generated_tokens", result.tokens.size()},
               {"prompt_tokens_per_s", rate(result.prompt_tokens, result.prompt_seconds)},
               // The first token comes from the prompt's run.
               {"tokens_per_s", rate(result.tokens.size() - 1, result.generation_seconds)},
               {"load_ms", load_ms},
               {"isa", session.isa()},
               {"threads", session.threads()}};
  if (private_bytes) json["private_bytes"] = *private_bytes;
  print_json(json);
}

/// An argument that came from a file may start with that file's byte-order mark.
std::string without_mark(const std::string& text) {
  return text.substr(text.starts_with(io::kByteOrderMark) ? io::kByteOrderMark.size() : 0);
}

/// A file gives what "$(cat FILE)" gives for one that was saved on Linux.
std::string read_prompt(const Options& options) {
  if (!options.prompt_file) return without_mark(options.prompt);
  const std::string text = io::read_text(*options.prompt_file);
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

bool print_piece(std::string_view piece) {
  return std::fwrite(piece.data(), 1, piece.size(), stdout) == piece.size() &&
         std::fflush(stdout) == 0;
}

}  // namespace

void generate(const Options& options) {
  const std::string prompt = read_prompt(options);
  const MemoryMeter memory;
  const Stopwatch loading;
  const Model model = open_model(options);
  Generator generator = value_of(Generator::create(model, session_options(options)));
  const double load_ms = loading.ms();
  GenerateOptions settings = options.generation;
  if (!options.json) settings.on_text = print_piece;

  std::vector<ChatMessage> messages;
  if (options.system) messages.push_back({"system", without_mark(*options.system)});
  messages.push_back({"user", prompt});
  const Generation result = value_of(options.chat ? generator.chat(messages, settings)
                                                  : generator.complete(prompt, settings));
  if (options.json) {
    print_report(result, generator.session(), load_ms, memory.grown_bytes());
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
      "utf8proc for this CPU, which `make cross` fetches");
}

#endif

}  // namespace rt::tool
