#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "rt/chat.h"
#include "runtime/files/printable.h"
#include "runtime/tool/commands.h"
#include "runtime/tool/json.h"
#include "runtime/tool/load.h"
#include "runtime/tool/one_text.h"

namespace rt::tool {

#ifdef RT_HAS_TEXT

namespace {

Encoding encode_chat(const Model& model, const Tokenizer& tokenizer, const std::string& text,
                     const Options& options) {
  std::vector<ChatMessage> messages;
  if (options.system) messages.push_back({"system", *options.system});
  messages.push_back({"user", text});
  const ChatFormat format = value_of(ChatFormat::from_model(model));
  return {.ids = value_of(format.encode(tokenizer, messages, options.generation.chat))};
}

/// Offsets count characters, as those of the `tokenizers` package do.
Json offsets_of(const Encoding& encoding, const std::vector<std::string>& texts) {
  std::vector<std::vector<size_t>> characters_before;
  for (const std::string& text : texts) {
    std::vector<size_t>& counts = characters_before.emplace_back(1, 0);
    for (const char byte : text) counts.push_back(counts.back() + ((byte & 0xC0) != 0x80 ? 1 : 0));
  }
  Json offsets = Json::array();
  for (const TokenSource& source : encoding.sources) {
    const std::vector<size_t>& counts = characters_before[source.text == 1 ? 1 : 0];
    offsets.push_back({counts[source.begin], counts[source.end]});
  }
  return offsets;
}

}  // namespace

void tokenize(const Options& options) {
  const TokenizeOptions& own = options.tokenize;
  std::vector<std::string> texts = {own.file ? read_one_text(*own.file) : own.text};
  if (own.pair) texts.push_back(*own.pair);
  const Model model = open_model(options);
  const Tokenizer tokenizer = value_of(Tokenizer::from_model(model));
  const Encoding encoding =
      options.chat ? encode_chat(model, tokenizer, texts[0], options)
                   : value_of(own.pair ? tokenizer.tokenize_pair(texts[0], texts[1], own.encoding)
                                       : tokenizer.tokenize(texts[0], own.encoding));
  if (!options.json) {
    for (size_t i = 0; i < encoding.ids.size(); ++i) {
      const DecodeOptions style{.skip_special_tokens = false, .continues_text = i > 0};
      const Json piece = value_of(tokenizer.decode({&encoding.ids[i], 1}, style));
      std::printf("%7lld  %s\n", static_cast<long long>(encoding.ids[i]),
                  io::printable_lines(piece.dump()).c_str());
    }
    return;
  }
  Json json = {{"ids", encoding.ids},
               {"text", value_of(tokenizer.decode(encoding.ids, {.skip_special_tokens = false}))}};
  if (!options.chat) {
    json["segment_ids"] = encoding.segment_ids;
    json["offsets"] = offsets_of(encoding, texts);
  }
  print_json(json);
}

#else

void tokenize(const Options& /*options*/) {
  throw std::runtime_error(
      "this build has no tokenizers; build it with RT_BUILD_TEXT on, and with Oniguruma and "
      "utf8proc for this target, as docs/cross-compiling.md describes");
}

#endif

}  // namespace rt::tool
