#include "runtime/tasks/text/read_stages.h"

#include <utility>

#include "runtime/tasks/text/bytes.h"
#include "runtime/tasks/text/normalizers.h"
#include "runtime/tasks/text/pattern.h"
#include "runtime/tasks/text/precompiled.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

constexpr const char* kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
/// The reference's \w+|[^\w\s]+, for which it uses an engine with another \w than Oniguruma's.
constexpr const char* kWordsAndSigns = R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D}]+|)"
                                       R"([^\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D}\s]+)";

Pattern read_pattern(const Json& stage) {
  const Json& pattern = stage.at("pattern");
  if (pattern.contains("String")) return Pattern::literal(text_of(pattern, "String"));
  return Pattern::regex(pattern.at("Regex").get<std::string>());
}

/// For a change that takes linear time.
Normalizer plain(const std::function<AlignedText(AlignedView)>& change) {
  return [change](AlignedView text, Budget&) { return change(text); };
}

Normalizer read_strip(const Json& json) {
  return plain([left = json.value("strip_left", true),
                right = json.value("strip_right", true)](AlignedView text) {
    const std::string_view rest = left ? trim(text.text, pop_front) : text.text;
    const size_t begin = text.text.size() - rest.size();
    return AlignedText(text[{begin, begin + (right ? trim(rest, pop_back) : rest).size()}]);
  });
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
    return plain(NormalForm{.composed = type.back() == 'C', .compatible = type[2] == 'K'});
  }
  if (type == "Prepend") {
    return plain([prefix = text_of(json, "prepend")](AlignedView text) {
      return with_prefix(prefix, text);
    });
  }
  if (type == "Replace") {
    return [pattern = read_pattern(json), content = text_of(json, "content")](
               AlignedView text, Budget& budget) { return pattern.replace(text, content, budget); };
  }
  if (type == "ByteLevel") {
    return plain([](AlignedView text) {
      AlignedText result;
      append_byte_level(result, text);
      return result;
    });
  }
  if (type == "Precompiled") return Precompiled(text_of(json, "precompiled_charsmap"));
  if (type == "Lowercase") return plain(to_lowercase);
  if (type == "Nmt") return plain(clean_for_nmt);
  if (type == "Strip") return read_strip(json);
  if (type == "StripAccents") return plain(without_marks);
  throw Unsupported("normalizer", type,
                    "BertNormalizer, ByteLevel, Lowercase, NFC, NFD, NFKC, NFKD, Nmt, Precompiled, "
                    "Prepend, Replace, Strip and StripAccents");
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
  return [=](AlignedView text, Words& words, Budget& budget) {
    for (const Range word : pattern.split(text.text, delimiter, invert, budget)) {
      words.add(text[word]);
    }
  };
}

/// BERT counts ASCII's symbols as punctuation too.
bool is_bert_punctuation(char32_t character) {
  return is_punctuation(character) ||
         std::u32string_view(U"$+<=>^`|~").find(character) != std::u32string_view::npos;
}

/// Splits at whitespace, and makes each punctuation mark a word.
void split_bert_words(AlignedView text, Words& words, Budget& /*budget*/) {
  text.for_each([&](char32_t character, Origin origin) {
    const bool space = is_whitespace(character), alone = is_bert_punctuation(character);
    if (space || alone) words.finish_word();
    if (!space) words.text().append(character, origin);
    if (alone) words.finish_word();
  });
  words.finish_word();
}

PreTokenizer read_fixed_length(const Json& json) {
  const int32_t length = json.contains("length") ? count_of(json, "length") : 5;
  if (length == 0) throw std::runtime_error("words have the fixed length 0");
  return [length](AlignedView text, Words& words, Budget&) {
    int64_t count = 0;
    text.for_each([&](char32_t character, Origin origin) {
      words.text().append(character, origin);
      if (++count % length == 0) words.finish_word();
    });
    words.finish_word();
  };
}

PreTokenizer read_byte_level(const Json& json) {
  return [pattern = Pattern::regex(kGpt2Words), add_space = json.value("add_prefix_space", true),
          split = json.value("use_regex", true)](AlignedView text, Words& words, Budget& budget) {
    AlignedText spaced;
    if (add_space && !text.text.starts_with(' ')) {
      spaced = with_prefix(" ", text);
      text = spaced.view();
    }
    for (const Range word : split ? pattern.split(text.text, Delimiter::Isolated, false, budget)
                                  : std::vector<Range>{{0, text.text.size()}}) {
      append_byte_level(words.text(), text[word]);
      words.finish_word();
    }
  };
}

/// Which texts Metaspace starts with its mark: "always", "first" or "never".
std::string prepend_scheme(const Json& json) {
  return json.value("add_prefix_space", true) ? text_of(json, "prepend_scheme", "always") : "never";
}

PreTokenizer read_metaspace(const Json& json) {
  const std::string mark = text_of(json, "replacement");
  if (count_characters(mark) != 1) throw std::runtime_error("Metaspace's mark is not a character");
  std::string_view rest = mark;
  return [mark = pop_front(rest), scheme = prepend_scheme(json), split = json.value("split", true)](
             AlignedView text, Words& words, Budget&) {
    const Origin start = text.origins.front();
    bool prepend = scheme == "always" || (scheme == "first" && start.begin == 0);
    text.for_each([&](char32_t character, Origin origin) {
      if (character == ' ') character = mark;
      if (std::exchange(prepend, false) && character != mark) words.text().append(mark, origin);
      if (split && character == mark) words.finish_word();
      words.text().append(character, origin);
    });
    words.finish_word();
  };
}

PreTokenizer read_one_pre_tokenizer(const Json& json) {
  const std::string type = type_of(json);
  if (type == "BertPreTokenizer") return split_bert_words;
  if (type == "FixedLength") return read_fixed_length(json);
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
  if (type == "Whitespace")
    return splitter(Pattern::regex(kWordsAndSigns), Delimiter::Removed, true);
  if (type == "WhitespaceSplit")
    return splitter(Pattern::one_of(is_whitespace), Delimiter::Removed);
  if (type == "CharDelimiterSplit") {
    return splitter(Pattern::literal(text_of(json, "delimiter")), Delimiter::Removed);
  }
  if (type == "Punctuation") {
    return splitter(Pattern::one_of(is_bert_punctuation),
                    read_delimiter(text_of(json, "behavior", "Isolated")));
  }
  throw Unsupported("pre-tokenizer", type,
                    "BertPreTokenizer, ByteLevel, CharDelimiterSplit, Digits, FixedLength, "
                    "Metaspace, Punctuation, Split, Whitespace and WhitespaceSplit");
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
    return [change = type == "ByteLevel" ? from_byte_level : from_byte_token](
               std::string_view token, bool, Budget&) { return change(token); };
  }
  if (type == "Replace") {
    return [pattern = read_pattern(json), content = text_of(json, "content")](
               std::string_view token, bool, Budget& budget) {
      return pattern.replace(token, content, budget);
    };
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
  return [stages](AlignedView text, Budget& budget) {
    AlignedText result(text);
    for (const Normalizer& stage : stages) {
      result = stage(result.view(), budget);
      budget.spend_bytes(result.size());
    }
    return result;
  };
}

std::function<Words(AlignedView text, Budget&)> read_pre_tokenizer(const Json& json) {
  std::vector<PreTokenizer> stages;
  for (const Json* stage : stages_of(json, "pretokenizers")) {
    stages.push_back(read_one_pre_tokenizer(*stage));
  }
  return [stages](AlignedView text, Budget& budget) {
    Words words;
    words.add(text);
    for (const PreTokenizer& stage : stages) {
      const Words earlier = std::exchange(words, {});
      for (size_t i = 0; i < earlier.size(); ++i) stage(earlier[i], words, budget);
      budget.spend_bytes(words.text().size() + words.size());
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
