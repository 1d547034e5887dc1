#include "converter/text/folder_tokenizer.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "converter/error.h"
#include "converter/frontends/hub/sentence.h"
#include "converter/text/tokenizer_settings.h"
#include "converter/warning.h"
#include "rt/text.h"

namespace rt::converter {
namespace {

using Tree = nlohmann::json;

constexpr const char* kQwen2Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|)"
    R"(\s*[\r\n]+|\s+(?!\S)|\s+)";

/// A tokenizer.json in the making. The model stays text, for it is large, and the last digits of
/// Unigram's scores would not survive being read and written.
struct Draft {
  Tree stages;
  std::string model;

  std::string text() const { return "{\"model\":" + model + "," + stages.dump().substr(1); }
};

/// The text of the member "model" of a JSON object. Empty if there is none.
std::string_view find_model(std::string_view json) {
  int depth = 0;
  size_t start = 0;
  std::string_view last_string;
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') {
      const size_t quote = i++;
      while (i < json.size() && json[i] != '"') i += json[i] == '\\' ? 2 : 1;
      last_string = json.substr(quote, i - quote);
    } else if (json[i] == '{' || json[i] == '[') {
      if (depth++ == 1 && last_string == "\"model") start = i;
    } else if ((json[i] == '}' || json[i] == ']') && --depth == 1 && start > 0) {
      return json.substr(start, i + 1 - start);
    }
  }
  return {};
}

Draft from_file(const std::string& text, const std::string& name) {
  const std::string_view model = find_model(text);
  std::string rest = text;
  if (!model.empty())
    rest.replace(static_cast<size_t>(model.data() - text.data()), model.size(), "0");
  // This refuses a damaged file in the converter's usual words, and one that nests too deeply.
  if (!Json::parse(rest, name).is_object() || model.empty()) {
    fail("{} describes no tokenizer; download it again, or add --no-tokenizer", name);
  }
  Draft draft{Tree::parse(rest), std::string(model)};
  draft.stages.erase("model");
  return draft;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

Draft from_word_list(const hub::Folder& folder, const TokenizerSettings& settings) {
  Tree vocabulary = Tree::object();
  size_t id = 0;
  for (const std::string& line : lines_of(folder.text("vocab.txt"))) {
    vocabulary[line.substr(0, line.find_last_not_of(" \t") + 1)] = id++;
  }
  const Tree model = {{"type", "WordPiece"},
                      {"unk_token", settings.named.at("unk_token")},
                      {"continuing_subword_prefix", "##"},
                      {"max_input_chars_per_word", 100},
                      {"vocab", std::move(vocabulary)}};
  return {Tree::parse(R"({
            "normalizer": {"type": "BertNormalizer", "clean_text": true, "lowercase": true,
                           "handle_chinese_chars": true, "strip_accents": null},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true}})"),
          model.dump()};
}

Draft from_merges(const hub::Folder& folder, const TokenizerSettings& settings) {
  std::vector<std::string> merges = lines_of(folder.text("merges.txt"));
  std::erase_if(
      merges, [](const std::string& line) { return line.empty() || line.starts_with("#version"); });
  Tree bytes = {{"type", "ByteLevel"},
                {"add_prefix_space", false},
                {"trim_offsets", true},
                {"use_regex", true}};
  Tree stages = {{"pre_tokenizer", bytes}, {"decoder", bytes}};
  if (settings.kind == TokenizerClass::Qwen2) {
    const Tree words = {{"type", "Split"},
                        {"pattern", {{"Regex", kQwen2Words}}},
                        {"behavior", "Isolated"},
                        {"invert", false}};
    bytes["use_regex"] = false;
    stages["normalizer"] = {{"type", "NFC"}};
    stages["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", {words, bytes}}};
  }
  return {stages, R"({"type":"BPE","vocab":)" + folder.json("vocab.json").dump() + R"(,"merges":)" +
                      Tree(merges).dump() + "}"};
}

/// The stage of a type, be it alone or in a sequence. Null if there is none.
Tree* find_stage(Tree& stages, const char* role, const char* type) {
  const auto is_it = [&](const Tree& stage) {
    return stage.contains("type") && stage["type"] == type;
  };
  if (!stages.contains(role)) return nullptr;
  Tree& outer = stages[role];
  if (is_it(outer)) return &outer;
  for (const char* list : {"normalizers", "pretokenizers", "decoders"}) {
    if (!outer.contains(list)) continue;
    for (Tree& inner : outer[list]) {
      if (is_it(inner)) return &inner;
    }
  }
  return nullptr;
}

void copy_flag(const Json& setting, Tree* stage, const char* key) {
  if (setting && stage != nullptr) (*stage)[key] = setting.flag();
}

/// transformers' class for Llama 2 has stages of its own, in which text after a special token gets
/// no space unless "legacy" is set.
void use_llama_stages(const Json& config, Tree& stages) {
  const bool spaced = config["add_prefix_space"].flag(true);
  const char* scheme = config["legacy"].flag(false) ? "always" : "first";
  stages["normalizer"] = nullptr;
  stages["pre_tokenizer"] = {{"type", "Metaspace"},
                             {"replacement", "\u2581"},
                             {"prepend_scheme", spaced ? scheme : "never"},
                             {"split", false}};
  stages["decoder"] = Tree::parse(R"({"type": "Sequence", "decoders": [
      {"type": "Replace", "pattern": {"String": "\u2581"}, "content": " "},
      {"type": "ByteFallback"}, {"type": "Fuse"},
      {"type": "Strip", "content": " ", "start": 1, "stop": 0}]})");
  if (!spaced) stages["decoder"]["decoders"].erase(3);
}

void apply_class_settings(const TokenizerSettings& settings, Tree& stages) {
  const Json& config = settings.config;
  Tree* bytes = find_stage(stages, "pre_tokenizer", "ByteLevel");
  if (settings.kind == TokenizerClass::Bert || settings.kind == TokenizerClass::Mpnet) {
    Tree* normalizer = find_stage(stages, "normalizer", "BertNormalizer");
    copy_flag(config["do_lower_case"], normalizer, "lowercase");
    copy_flag(config["tokenize_chinese_chars"], normalizer, "handle_chinese_chars");
    if (normalizer != nullptr && config.has("strip_accents"))
      (*normalizer)["strip_accents"] = nullptr;
    copy_flag(config["strip_accents"], normalizer, "strip_accents");
  } else if (settings.kind == TokenizerClass::Llama) {
    if (bytes == nullptr) use_llama_stages(config, stages);
  } else if (settings.kind != TokenizerClass::Other) {
    copy_flag(config["add_prefix_space"], bytes, "add_prefix_space");
    Tree* markers = find_stage(stages, "post_processor", "RobertaProcessing");
    copy_flag(config["add_prefix_space"], markers, "add_prefix_space");
    copy_flag(config["trim_offsets"], markers, "trim_offsets");
  }
}

void apply_truncation_side(const Json& side, Tree& stages) {
  const bool stated = stages.contains("truncation") && stages["truncation"].is_object();
  const bool left = side.text("right") == "left";
  if (!side || (!left && !stated)) return;
  if (!stated)
    stages["truncation"] = {{"max_length", INT32_MAX}, {"strategy", "LongestFirst"}, {"stride", 0}};
  stages["truncation"]["direction"] = left ? "Left" : "Right";
}

/// sentence-transformers lowercases a text before the tokenizer sees it.
void apply_sentence_settings(const Json& config, Tree& stages) {
  const Tree* bert = find_stage(stages, "normalizer", "BertNormalizer");
  if (!config["do_lower_case"].flag(false) || (bert != nullptr && bert->value("lowercase", true)) ||
      find_stage(stages, "normalizer", "Lowercase") != nullptr) {
    return;
  }
  Tree list = Tree::array({Tree{{"type", "Lowercase"}}});
  if (!stages["normalizer"].is_null()) list.push_back(stages["normalizer"]);
  stages["normalizer"] = {{"type", "Sequence"}, {"normalizers", list}};
}

/// The file's own entries come first. A token that is special anywhere is special, so that no
/// user's text can give it.
void add_tokens(const std::vector<ListedToken>& tokens, Tree& stages) {
  if (tokens.empty()) return;
  Tree& list = stages["added_tokens"];
  std::map<std::string, size_t> places;
  std::set<Tree> ids;
  for (size_t i = 0; i < list.size(); ++i) {
    places[list[i].at("content").get<std::string>()] = i;
    ids.insert(list[i].at("id"));
  }
  for (const ListedToken& token : tokens) {
    if (const auto known = places.find(token.content); known != places.end()) {
      if (token.special) list[known->second]["special"] = true;
    } else if (!ids.contains(Tree(token.id))) {
      places[token.content] = list.size();
      list.push_back({{"id", token.id},
                      {"content", token.content},
                      {"special", token.special},
                      {"normalized", token.normalized},
                      {"single_word", token.single_word},
                      {"lstrip", token.lstrip},
                      {"rstrip", token.rstrip}});
    }
  }
}

/// The post-processor for a folder that has only a vocabulary.
Tree markers_for(const TokenizerSettings& settings, const Tokenizer& tokenizer) {
  const Json& config = settings.config;
  const auto marker = [&](const char* name) {
    const std::string& token = settings.named.at(name);
    const std::optional<int64_t> id = tokenizer.find(token);
    if (!id) config[name].refuse("a token", "correct it, or add --no-tokenizer");
    return Tree::array({token, *id});
  };
  if (settings.kind == TokenizerClass::Bert) {
    return {{"type", "BertProcessing"}, {"cls", marker("cls_token")}, {"sep", marker("sep_token")}};
  }
  if (settings.kind == TokenizerClass::Mpnet || settings.kind == TokenizerClass::Roberta) {
    return {{"type", "RobertaProcessing"},
            {"cls", marker("cls_token")},
            {"sep", marker("sep_token")},
            {"trim_offsets", config["trim_offsets"].flag(true)},
            {"add_prefix_space", config["add_prefix_space"].flag(false)}};
  }
  Tree result = {{"type", "TemplateProcessing"}, {"special_tokens", Tree::object()}};
  for (const int segment : {0, 1}) {
    const auto add_marker = [&](const std::string& name) {
      if (!config["add_" + name].flag(false) || settings.named.at(name).empty()) return;
      const Tree token = marker(name.c_str());
      result["special_tokens"][name] = {
          {"id", name}, {"ids", Tree::array({token[1]})}, {"tokens", Tree::array({token[0]})}};
      result["pair"].push_back({{"SpecialToken", {{"id", name}, {"type_id", segment}}}});
    };
    add_marker("bos_token");
    result["pair"].push_back(
        {{"Sequence", {{"id", segment == 0 ? "A" : "B"}, {"type_id", segment}}}});
    add_marker("eos_token");
    if (segment == 0) result["single"] = Tree(result["pair"]);
  }
  return result;
}

/// Fills in what takes the vocabulary to know. A draft that does not load is refused later.
void add_ids(const TokenizerSettings& settings, bool with_markers, Draft& draft) {
  const Result<Tokenizer> tokenizer = Tokenizer::from_json(draft.text());
  if (!tokenizer.ok()) return;
  if (with_markers) draft.stages["post_processor"] = markers_for(settings, *tokenizer);
  if (!draft.stages.contains("added_tokens")) return;
  for (Tree& token : draft.stages["added_tokens"]) {
    token["id"] = tokenizer->find(token.at("content").get<std::string>()).value_or(0);
  }
}

std::optional<Draft> from_vocabulary(const hub::Folder& folder, const TokenizerSettings& settings) {
  switch (settings.kind) {
    case TokenizerClass::Bert:
    case TokenizerClass::Mpnet:
      if (folder.has("vocab.txt")) return from_word_list(folder, settings);
      break;
    case TokenizerClass::Gpt2:
    case TokenizerClass::Roberta:
    case TokenizerClass::Qwen2:
      if (folder.has("vocab.json")) return from_merges(folder, settings);
      break;
    default: break;
  }
  for (const char* file :
       {"vocab.txt", "vocab.json", "tokenizer.model", "spiece.model", "sentencepiece.bpe.model"}) {
    if (!folder.has(file)) continue;
    warn(
        "the model gets no tokenizer, since none can be built from this folder's {}; download "
        "tokenizer.json, or write it with transformers' AutoTokenizer and save_pretrained()",
        file);
    break;
  }
  return std::nullopt;
}

}  // namespace

std::string read_folder_tokenizer(const hub::Folder& folder) try {
  const TokenizerSettings settings(folder);
  const bool has_file = folder.has("tokenizer.json");
  std::string text = has_file ? folder.text("tokenizer.json") : "";
  std::optional<Draft> draft = has_file
                                   ? from_file(text, (folder.path() / "tokenizer.json").string())
                                   : from_vocabulary(folder, settings);
  if (!draft) return {};
  const Tree before = draft->stages;
  apply_class_settings(settings, draft->stages);
  apply_truncation_side(settings.config["truncation_side"], draft->stages);
  apply_sentence_settings(hub::read_sentence_config(folder), draft->stages);
  add_tokens(settings.added, draft->stages);
  if (has_file && draft->stages == before) return text;
  add_ids(settings, !has_file, *draft);
  return draft->text();
} catch (const Tree::exception& error) {
  fail("the tokenizer in {} is damaged ({}); download it again, or add --no-tokenizer",
       folder.path().string(), error.what());
}

std::map<std::string, std::string> read_special_tokens(const hub::Folder& folder) {
  return TokenizerSettings(folder).named;
}

}  // namespace rt::converter
