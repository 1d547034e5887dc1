#include "runtime/tasks/text/read_stages.h"

#include <utility>

#include "runtime/tasks/text/bert.h"
#include "runtime/tasks/text/bytes.h"
#include "runtime/tasks/text/pattern.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

Pattern read_pattern(const Json& stage) {
  const Json& pattern = stage.at("pattern");
  if (pattern.contains("String")) return Pattern::literal(text_of(pattern, "String"));
  return Pattern::regex(pattern.at("Regex").get<std::string>());
}

Normalizer replacer(const Pattern& pattern, const std::string& replacement) {
  return [=](std::string_view text, Budget& budget) {
    return pattern.replace(text, replacement, budget);
  };
}

/// For a change that takes linear time.
Normalizer plain(const std::function<std::string(std::string_view)>& change) {
  return [change](std::string_view text, Budget&) { return change(text); };
}

Normalizer read_one_normalizer(const Json& json) {
  const std::string type = type_of(json);
  if (type == "BertNormalizer") {
    const bool lowercase = json.value("lowercase", true);
    const Json& strip = member(json, "strip_accents");
    return plain(BertNormalizer{.clean = json.value("clean_text", true),
                                .separate_ideographs = json.value("handle_chinese_chars", true),
                                .remove_accents = strip.is_null() ? lowercase : strip.get<bool>(),
                                .to_lowercase = lowercase});
  }
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
    const NormalForm form{.composed = type.back() == 'C', .compatible = type[2] == 'K'};
    return [form](std::string_view text, Budget&) { return normalize(text, form); };
  }
  if (type == "Prepend") {
    return [prefix = text_of(json, "prepend")](std::string_view text, Budget&) {
      return text.empty() ? std::string() : prefix + std::string(text);
    };
  }
  if (type == "Replace") return replacer(read_pattern(json), text_of(json, "content"));
  if (type == "Lowercase") return plain(lowercase);
  throw Unsupported("normalizer", type,
                    "BertNormalizer, NFC, NFD, NFKC, NFKD, Lowercase, Prepend and Replace");
}

Delimiter read_delimiter(const std::string& name) {
  if (name == "Removed") return Delimiter::Removed;
  if (name == "Isolated") return Delimiter::Isolated;
  if (name == "MergedWithPrevious") return Delimiter::MergedWithPrevious;
  if (name == "MergedWithNext") return Delimiter::MergedWithNext;
  if (name == "Contiguous") return Delimiter::Contiguous;
  throw std::runtime_error("a split has the behavior '" + name + "'");
}

PreTokenizer splitter(const Pattern& pattern, Delimiter delimiter, bool invert = false) {
  return [=](std::string_view text, bool, Budget& budget) {
    return pattern.split(text, delimiter, invert, budget);
  };
}

PreTokenizer read_byte_level(const Json& json) {
  return [pattern = Pattern::regex(kGpt2Words), add_space = json.value("add_prefix_space", true),
          split = json.value("use_regex", true)](std::string_view text, bool, Budget& budget) {
    const std::string spaced = (add_space && !text.starts_with(' ') ? " " : "") + std::string(text);
    Words words = split ? pattern.split(spaced, Delimiter::Isolated, false, budget) : Words{spaced};
    for (std::string& word : words) word = to_byte_level(word);
    return words;
  };
}

/// Which texts Metaspace starts with its mark: "always", "first" or "never".
std::string prepend_scheme(const Json& json) {
  return json.value("add_prefix_space", true) ? text_of(json, "prepend_scheme", "always") : "never";
}

PreTokenizer read_metaspace(const Json& json) {
  const std::string mark = text_of(json, "replacement");
  return [mark, spaces = Pattern::literal(" "), marks = Pattern::literal(mark),
          scheme = prepend_scheme(json),
          split = json.value("split", true)](std::string_view text, bool first, Budget& budget) {
    std::string marked = spaces.replace(text, mark, budget);
    const bool prepend = scheme == "always" || (scheme == "first" && first);
    if (prepend && !marked.starts_with(mark)) marked.insert(0, mark);
    return split ? marks.split(marked, Delimiter::MergedWithNext, false, budget) : Words{marked};
  };
}

PreTokenizer read_one_pre_tokenizer(const Json& json) {
  const std::string type = type_of(json);
  if (type == "BertPreTokenizer") {
    return [](std::string_view text, bool, Budget&) { return split_bert_words(text); };
  }
  if (type == "ByteLevel") return read_byte_level(json);
  if (type == "Metaspace") return read_metaspace(json);
  if (type == "Split") {
    return splitter(read_pattern(json), read_delimiter(text_of(json, "behavior")),
                    json.value("invert", false));
  }
  if (type == "Digits") {
    const bool each = json.value("individual_digits", false);
    return splitter(Pattern::regex(each ? R"(\p{N})" : R"(\p{N}+)"), Delimiter::Isolated);
  }
  throw Unsupported("pre-tokenizer", type,
                    "BertPreTokenizer, ByteLevel, Digits, Metaspace and Split");
}

Decoder on_every_token(const Normalizer& change) {
  return [change](std::string_view token, bool, Budget& budget) { return change(token, budget); };
}

Decoder read_word_piece_decoder(const Json& json) {
  return [prefix = text_of(json, "prefix"), clean = json.value("cleanup", true),
          needless = Pattern::regex(" (?=[.?!,]|n't|'m|'s|'ve|'re)")](std::string_view token,
                                                                      bool first, Budget& budget) {
    std::string text(token);
    if (!first) text = text.starts_with(prefix) ? text.substr(prefix.size()) : " " + text;
    return clean ? needless.replace(text, "", budget) : text;
  };
}

/// What earlier decoders have made of the tokens.
struct Decoded {
  /// They count as one text, which only its first token starts.
  bool fused = false;
  /// They may hold parts of characters.
  bool bytes = false;
};

Decoder read_one_decoder(const Json& json, Decoded& state) {
  const std::string type = type_of(json);
  if (type == "Fuse") {
    state.fused = true;
    return [](std::string_view token, bool, Budget&) { return std::string(token); };
  }
  if (type == "Strip" && count_of(json, "start") <= 1 && count_of(json, "stop") == 0) {
    return [prefix = count_of(json, "start") == 1 ? text_of(json, "content") : "",
            fused = state.fused](std::string_view token, bool first, Budget&) {
      if ((first || !fused) && token.starts_with(prefix)) token.remove_prefix(prefix.size());
      return std::string(token);
    };
  }
  if (state.bytes || state.fused) {
    throw Unsupported("decoder", type, "Fuse and Strip, once tokens are bytes or fused");
  }
  if (type == "ByteLevel" || type == "ByteFallback") {
    state = {.fused = type == "ByteLevel", .bytes = true};
    return on_every_token(plain(type == "ByteLevel" ? from_byte_level : from_byte_token));
  }
  if (type == "Replace") {
    return on_every_token(replacer(read_pattern(json), text_of(json, "content")));
  }
  if (type == "Metaspace") {
    return [marks = Pattern::literal(text_of(json, "replacement")),
            prepended = prepend_scheme(json) != "never"](std::string_view token, bool first,
                                                         Budget& budget) {
      return marks.replace(token, first && prepended ? "" : " ", budget);
    };
  }
  if (type == "WordPiece") return read_word_piece_decoder(json);
  throw Unsupported("decoder", type,
                    "ByteFallback, ByteLevel, Fuse, Metaspace, Replace, WordPiece, and Strip of "
                    "one leading character");
}

}  // namespace

Normalizer read_normalizer(const Json& json) {
  std::vector<Normalizer> stages;
  for (const Json* stage : stages_of(json, "normalizers")) {
    stages.push_back(read_one_normalizer(*stage));
  }
  return [stages](std::string_view text, Budget& budget) {
    std::string result(text);
    for (const Normalizer& stage : stages) {
      result = stage(result, budget);
      budget.spend_bytes(result.size());
    }
    return result;
  };
}

PreTokenizer read_pre_tokenizer(const Json& json) {
  std::vector<PreTokenizer> stages;
  for (const Json* stage : stages_of(json, "pretokenizers")) {
    stages.push_back(read_one_pre_tokenizer(*stage));
  }
  return [stages](std::string_view text, bool first, Budget& budget) {
    Words words;
    if (!text.empty()) words.emplace_back(text);
    for (const PreTokenizer& stage : stages) {
      for (const std::string& word : std::exchange(words, {})) {
        for (std::string& part : stage(word, first && words.empty(), budget)) {
          budget.spend_bytes(part.size());
          words.push_back(std::move(part));
        }
      }
    }
    return words;
  };
}

Decoder read_decoder(const Json& json) {
  if (json.is_null()) {
    return [](std::string_view token, bool first, Budget&) {
      return (first ? "" : " ") + std::string(token);
    };
  }
  std::vector<Decoder> stages;
  Decoded state;
  for (const Json* stage : stages_of(json, "decoders")) {
    stages.push_back(read_one_decoder(*stage, state));
  }
  return [stages](std::string_view token, bool first, Budget& budget) {
    std::string result(token);
    for (const Decoder& stage : stages) {
      result = stage(result, first, budget);
      budget.spend_bytes(result.size());
    }
    return result;
  };
}

}  // namespace rt::text
