#include "converter/frontends/hub/metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "converter/frontends/hub/settings.h"

namespace rt::converter::hub {
namespace {

constexpr std::string_view kSaveAgain =
    "the device reads only tokenizer.json: load the tokenizer with AutoTokenizer and call "
    "save_pretrained(), which makes the files agree";

/// transformers builds BERT's normalizer from `config`, whatever tokenizer.json holds.
void require_same_normalizer(const Json& normalizer, const Json& config) {
  if (normalizer["type"].text("") != "BertNormalizer" ||
      config["tokenizer_class"].text("BertTokenizer").find("BertTokenizer") == std::string::npos) {
    return;
  }
  const Json lowercase = normalizer["lowercase"];
  require_usual(
      config, {{"do_lower_case", lowercase.dump(), kSaveAgain},
               {"strip_accents", normalizer["strip_accents"].or_else(lowercase).dump(), kSaveAgain},
               {"tokenize_chinese_chars", normalizer["handle_chinese_chars"].dump(), kSaveAgain}});
}

void require_same_added_tokens(const Json& tokenizer, const Json& config, const Folder& folder) {
  std::set<std::string> known;
  for (const Json& token : tokenizer["added_tokens"].items()) known.insert(token["content"].text());
  if (const Json added = config["added_tokens_decoder"]) {
    for (const auto& [id, token] : added.members()) {
      if (known.contains(token["content"].text())) continue;
      token["content"].refuse("among the added tokens of tokenizer.json", kSaveAgain);
    }
  } else if (const Json older = folder.optional_json("added_tokens.json")) {
    for (const auto& [token, id] : older.members()) {
      if (!known.contains(token)) id.refuse("among the added tokens of tokenizer.json", kSaveAgain);
    }
  }
}

bool lowercases(const Json& normalizer) {
  const auto does = [](const Json& stage) {
    return stage["type"].text("") == "Lowercase" || stage["lowercase"].flag(false);
  };
  return does(normalizer) || std::ranges::any_of(normalizer["normalizers"].items(), does);
}

std::string end_tokens(const Folder& folder) {
  const Json given = folder.optional_json("generation_config.json")["eos_token_id"];
  std::set<int64_t> ids;
  for (const Json& id : given.or_else(folder.json("config.json")["eos_token_id"]).items()) {
    if (id.number() >= 0) ids.insert(id.natural());
  }
  return fmt::format("{}", fmt::join(ids, ","));
}

}  // namespace

std::string read_tokenizer(const Folder& folder) {
  if (!folder.has("tokenizer.json")) return {};
  std::string text = folder.text("tokenizer.json");
  const Json tokenizer = Json::parse(text, (folder.path() / "tokenizer.json").string());
  const Json config = folder.optional_json("tokenizer_config.json");
  require_same_normalizer(tokenizer["normalizer"], config);
  require_same_added_tokens(tokenizer, config, folder);
  if (!lowercases(tokenizer["normalizer"])) {
    require_usual(folder.optional_json("sentence_bert_config.json"),
                  {{"do_lower_case", "false", "remove the key, and lowercase each text yourself"}});
  }
  return text;
}

std::string read_chat_template(const Folder& folder) {
  if (folder.has("chat_template.jinja")) return folder.text("chat_template.jinja");
  for (const Json& entry : folder.optional_json("tokenizer_config.json")["chat_template"].items()) {
    if (entry.is_text()) return entry.text();
    if (entry["name"].text() == "default") return entry["template"].text();
  }
  return {};
}

std::map<std::string, std::string> read_special_tokens(const Folder& folder) {
  const Json tokenizer = folder.optional_json("tokenizer_config.json");
  const Json special = folder.optional_json("special_tokens_map.json");
  std::map<std::string, std::string> tokens = {{"eos_token_ids", end_tokens(folder)}};
  for (const char* key : {"bos_token", "eos_token"}) {
    const Json token = tokenizer[key].or_else(special[key]);
    tokens[key] = token.is_text() ? token.text() : token["content"].text("");
  }
  return tokens;
}

}  // namespace rt::converter::hub
