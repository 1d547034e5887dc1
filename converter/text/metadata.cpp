#include "converter/text/metadata.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/frontends/hub/metadata.h"
#include "converter/frontends/json.h"
#include "converter/ir/graph.h"
#include "converter/text/folder_tokenizer.h"
#include "converter/text/sampling.h"
#include "rt/chat.h"
#include "runtime/files/download.h"
#include "runtime/files/text_file.h"
#include "runtime/tasks/text/encoder_decoder.h"
#include "runtime/tasks/text/pipeline.h"

namespace rt::converter {
namespace {

Status check_tokenizer(std::string_view json) {
  const Result<text::Pipeline> pipeline = text::read_pipeline(json);
  return pipeline.ok() ? pipeline->decode.status() : pipeline.status();
}

/// The template must run on one message, unless it rejects that itself.
Status check_chat_template(const std::map<std::string, std::string>& stored) {
  const auto token = [&](const char* name) { return stored.contains(name) ? stored.at(name) : ""; };
  const auto format = ChatFormat::from_template(stored.at(kChatTemplateKey), token("bos_token"),
                                                token("eos_token"));
  if (!format.ok()) return format.status();
  const ChatMessage message{"user", "Hello"};
  const Status status = format->prompt({&message, 1}).status();
  return status.code() == Code::Unsupported ? status : Status();
}

}  // namespace

std::string read_tokenizer(const std::filesystem::path& file) {
  std::string text = io::read_text(file);
  io::refuse_failed_download(text, file.string());
  const size_t start = text.find_first_not_of(" \t\n");
  if (start == std::string::npos) fail("'{}' is empty; download it again", file.string());
  // A vocab.json may well have a token "model", but that has a number.
  if (text[start] != '{' || !Json::parse(text, file.string())["model"].has("vocab")) {
    fail("'{}' describes no tokenizer; give --tokenizer the model's tokenizer.json", file.string());
  }
  return text;
}

void add_text_metadata(const std::filesystem::path& model, std::map<std::string, std::string> given,
                       Graph& graph) {
  const bool names_tokenizer = given.contains(kTokenizerKey);
  if (std::filesystem::is_directory(model)) {
    const hub::Folder folder(model);
    if (!names_tokenizer) given[kTokenizerKey] = read_folder_tokenizer(folder);
    if (!given.contains(kChatTemplateKey))
      given[kChatTemplateKey] = hub::read_chat_template(folder);
    given.merge(read_special_tokens(folder));
    given.emplace("eos_token_ids", hub::read_end_ids(folder));
    // Speech has rules of its own for choosing tokens.
    if (std::ranges::any_of(graph.states, &State::context) &&
        !graph.metadata.contains(text::kSamplingRateKey)) {
      given.emplace("sampler_options", read_sampler_options(folder));
    }
  }
  std::map<std::string, std::string>& stored = graph.metadata;
  for (auto& [key, text] : given) {
    if (text.empty()) {
      stored.erase(key);
    } else {
      stored[key] = std::move(text);
    }
  }

  if (stored.contains(kTokenizerKey)) {
    if (const Status status = check_tokenizer(stored.at(kTokenizerKey)); !status.ok()) {
      fail("{}. To convert without the tokenizer, {}", status.message(),
           names_tokenizer ? "give --no-tokenizer in place of --tokenizer" : "add --no-tokenizer");
    }
  }
  if (stored.contains(kChatTemplateKey)) {
    if (const Status status = check_chat_template(stored); !status.ok()) {
      fail("{}. To convert without the template, add --no-chat-template", status.message());
    }
  }
}

}  // namespace rt::converter
