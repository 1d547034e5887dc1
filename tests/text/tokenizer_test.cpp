// The tokenizer's contract. tests/python compares its ids with the reference's.
#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "rt/text.h"

namespace rt {
namespace {

using Ids = std::vector<int64_t>;

constexpr const char* kJson = R"({
  "normalizer": {"type": "BertNormalizer"},
  "pre_tokenizer": {"type": "BertPreTokenizer"},
  "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
  "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 9, "vocab": {"[UNK]": 0, "cafe": 3, "##s": 4, "!": 5}}})";

bool mentions(const Status& status, std::string_view text) {
  return std::string_view(status.message()).find(text) != std::string_view::npos;
}

TEST_CASE("encoding follows its options") {
  const auto tokenizer = Tokenizer::from_json(kJson);
  REQUIRE(tokenizer.ok());
  CHECK(*tokenizer->encode("CAFÉS! cafex") == Ids{1, 3, 4, 5, 0, 2});
  CHECK(*tokenizer->encode("") == Ids{1, 2});
  CHECK(*tokenizer->encode("cafes!", {.add_special_tokens = false}) == Ids{3, 4, 5});
  CHECK(*tokenizer->encode("cafes!", {.max_tokens = 3}) == Ids{1, 3, 2});
  CHECK(mentions(tokenizer->encode("cafe", {.max_tokens = 1}).status(), "at least 2"));
  CHECK(mentions(tokenizer->encode("caf\xE9").status(), "byte 3"));
}

TEST_CASE("an unsupported component is refused by name") {
  for (const std::string type :
       {"BertNormalizer", "BertPreTokenizer", "BertProcessing", "WordPiece"}) {
    std::string json = kJson;
    json.replace(json.find(type), type.size(), "Novel");
    const auto tokenizer = Tokenizer::from_json(json);
    CHECK(tokenizer.status().code() == Code::Unsupported);
    CHECK(mentions(tokenizer.status(), "'Novel'"));
  }
}

TEST_CASE("a text that continues another keeps its first space") {
  const auto tokenizer = Tokenizer::from_json(R"({
    "added_tokens": [{"id": 2, "content": "<s>", "special": true}],
    "decoder": {"type": "Metaspace", "replacement": "_"},
    "model": {"type": "BPE", "vocab": {"_a": 0, "b": 1}, "merges": []}})");
  REQUIRE(tokenizer.ok());
  CHECK(*tokenizer->decode(Ids{2, 0, 1, -1, 99, 0}) == "ab a");
  CHECK(*tokenizer->decode(Ids{0, 1}, {.continues_text = true}) == " ab");
  CHECK(*tokenizer->decode(Ids{2, 0}, {.skip_special_tokens = false}) == "<s> a");
}

TEST_CASE("an unsupported decoder fails only decoding") {
  const auto tokenizer = Tokenizer::from_json(
      R"({"decoder": {"type": "Novel"}, "model": {"vocab": {"a": 0}, "merges": []}})");
  REQUIRE(tokenizer.ok());
  CHECK(*tokenizer->encode("a") == Ids{0});
  CHECK(mentions(tokenizer->decode(Ids{0}).status(), "Novel"));
}

TEST_CASE("damaged tables are refused") {
  for (const std::string tables :
       {R"({"a": -1}, "merges": [])", R"({"a": 99999999999}, "merges": [])",
        R"({"a": 0}, "merges": ["a a"])", R"({"a": 0}, "merges": ["a"])",
        R"({"a": 0}, "merges": [["a"]])", R"({"a": [0]}, "merges": [])", R"(1, "merges": [])"}) {
    const auto tokenizer = Tokenizer::from_json(R"({"model": {"vocab": )" + tables + "}}");
    CHECK(tokenizer.status().code() == Code::InvalidArgument);
  }
  CHECK(mentions(Tokenizer::from_json(std::string(100000, '[')).status(), "too deeply"));
}

TEST_CASE("a damaged tokenizer file is refused") {
  for (const char* json : {"", "[]", "{}", "<html>", R"({"model": {"type": "WordPiece"}})"}) {
    CHECK(Tokenizer::from_json(json).status().code() == Code::InvalidArgument);
  }
}

}  // namespace
}  // namespace rt
