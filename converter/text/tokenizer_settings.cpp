#include "converter/text/tokenizer_settings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "runtime/tasks/text/special_tokens.h"

namespace rt::converter {
namespace {

using text::kSpecialTokenNames;

struct ClassName {
  std::string_view name, model_type;
  TokenizerClass kind;
};

constexpr std::array kClasses = {
    ClassName{"BertTokenizer", "bert", TokenizerClass::Bert},
    ClassName{"DistilBertTokenizer", "distilbert", TokenizerClass::Bert},
    ClassName{"ElectraTokenizer", "electra", TokenizerClass::Bert},
    ClassName{"MPNetTokenizer", "mpnet", TokenizerClass::Mpnet},
    ClassName{"GPT2Tokenizer", "gpt2", TokenizerClass::Gpt2},
    ClassName{"RobertaTokenizer", "roberta", TokenizerClass::Roberta},
    ClassName{"Qwen2Tokenizer", "qwen2", TokenizerClass::Qwen2},
    ClassName{"Qwen2Tokenizer", "qwen3", TokenizerClass::Qwen2},
};

TokenizerClass find_class(const Json& config, const Json& model) {
  std::string name = config["tokenizer_class"].or_else(model["tokenizer_class"]).text("");
  if (name.ends_with("Fast")) name.resize(name.size() - 4);
  const std::string type = model["model_type"].text("");
  // Mistral's and Phi-3's folders name this class too, but transformers keeps their files' stages.
  if (name == "LlamaTokenizer" && type == "llama") return TokenizerClass::Llama;
  for (const ClassName& each : kClasses) {
    if (name.empty() ? each.model_type == type : each.name == name) return each.kind;
  }
  return TokenizerClass::Other;
}

/// In the order of kSpecialTokenNames.
std::array<std::string_view, kSpecialTokenNames.size()> default_tokens(TokenizerClass kind) {
  constexpr std::string_view kEnd = "<|endoftext|>";
  switch (kind) {
    case TokenizerClass::Bert: return {"", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"};
    case TokenizerClass::Mpnet: return {"<s>", "</s>", "[UNK]", "</s>", "<pad>", "<s>", "<mask>"};
    case TokenizerClass::Roberta: return {"<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>"};
    case TokenizerClass::Gpt2: return {kEnd, kEnd, kEnd};
    case TokenizerClass::Qwen2: return {"", kEnd, kEnd, "", kEnd};
    case TokenizerClass::Llama: return {"<s>", "</s>", "<unk>"};
    default: return {};
  }
}

/// From a string, or from an object with the flags.
ListedToken read_token(const Json& json, bool special) {
  if (json.is_text()) return {.content = json.text(), .special = special, .normalized = !special};
  special = special || json["special"].flag(false);
  return {.content = json["content"].text(""),
          .special = special,
          .normalized = json["normalized"].flag(!special),
          .single_word = json["single_word"].flag(false),
          .lstrip = json["lstrip"].flag(false),
          .rstrip = json["rstrip"].flag(false)};
}

std::vector<ListedToken> read_numbered_tokens(const hub::Folder& folder, const Json& config) {
  std::vector<ListedToken> tokens;
  if (const Json listed = config["added_tokens_decoder"]) {
    for (const auto& [id, json] : listed.members()) {
      ListedToken& token = tokens.emplace_back(read_token(json, false));
      const char* end = id.data() + id.size();
      if (std::from_chars(id.data(), end, token.id).ptr != end || token.id < 0) {
        json.refuse("under its id");
      }
    }
  } else if (const Json older = folder.optional_json("added_tokens.json")) {
    for (const auto& [content, id] : older.members()) {
      tokens.push_back({.content = content, .id = id.natural(), .normalized = true});
    }
  }
  std::ranges::stable_sort(tokens, {}, &ListedToken::id);
  return tokens;
}

/// Special tokens that are in lists, or that have names of the model's own.
void add_extra_tokens(const Json& file, std::vector<ListedToken>& tokens) {
  if (!file) return;
  for (const auto& [key, value] : file.members()) {
    if (key.ends_with("_token") && value.is_text() &&
        std::ranges::count(kSpecialTokenNames, key) == 0) {
      tokens.push_back(read_token(value, true));
    }
    if (key != "additional_special_tokens" && key != "extra_special_tokens") continue;
    if (value.is_object()) {
      for (const auto& entry : value.members()) tokens.push_back(read_token(entry.second, true));
    } else {
      for (const Json& item : value.items()) tokens.push_back(read_token(item, true));
    }
  }
}

}  // namespace

TokenizerSettings::TokenizerSettings(const hub::Folder& folder)
    : config(folder.optional_json("tokenizer_config.json")),
      kind(find_class(config, folder.json("config.json"))),
      added(read_numbered_tokens(folder, config)) {
  const size_t numbered = added.size();
  // The older file overrules a configuration that is as old, which shows by its lack of this key.
  const Json older = folder.optional_json("special_tokens_map.json");
  const bool is_old = !config.has("added_tokens_decoder");
  for (size_t i = 0; i < kSpecialTokenNames.size(); ++i) {
    const char* name = kSpecialTokenNames[i];
    const Json given =
        is_old ? older[name].or_else(config[name]) : config[name].or_else(older[name]);
    ListedToken token = read_token(given, true);
    if (!given && !config.has(name)) token.content = default_tokens(kind)[i];
    if (kind == TokenizerClass::Mpnet && name == std::string_view("mask_token") &&
        !given.is_object()) {
      token.lstrip = true;
    }
    named[name] = token.content;
    added.push_back(token);
  }
  add_extra_tokens(config, added);
  if (is_old) add_extra_tokens(older, added);
  // added_tokens.json has no flags, and its special tokens are not normalized.
  std::set<std::string> special;
  for (size_t i = numbered; is_old && i < added.size(); ++i) special.insert(added[i].content);
  for (size_t i = 0; i < numbered; ++i) {
    if (special.contains(added[i].content)) added[i].normalized = false;
  }
  std::erase_if(added, [](const ListedToken& token) { return token.content.empty(); });
}

}  // namespace rt::converter
