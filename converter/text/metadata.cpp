#include "converter/text/metadata.h"

#include "converter/error.h"
#include "converter/frontends/hub/metadata.h"
#include "converter/frontends/json.h"
#include "converter/ir/graph.h"
#include "converter/text/tokenizer_check.h"
#include "rt/generate.h"
#include "runtime/files/download.h"
#include "runtime/files/text_file.h"

namespace rt::converter {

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
    if (!names_tokenizer) given[kTokenizerKey] = hub::read_tokenizer(folder);
    if (!given.contains(kChatTemplateKey))
      given[kChatTemplateKey] = hub::read_chat_template(folder);
    given.merge(hub::read_special_tokens(folder));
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
    if (const auto fault = find_tokenizer_fault(stored.at(kTokenizerKey))) {
      fail("{}. To convert without the tokenizer, {}", *fault,
           names_tokenizer ? "give --no-tokenizer in place of --tokenizer" : "add --no-tokenizer");
    }
  }
  if (stored.contains(kChatTemplateKey)) {
    const std::string start = stored.contains("bos_token") ? stored.at("bos_token") : "";
    if (const auto format = ChatFormat::from_template(stored.at(kChatTemplateKey), start);
        !format.ok()) {
      fail("{}. To convert without the template, add --no-chat-template",
           format.status().message());
    }
  }
}

}  // namespace rt::converter
