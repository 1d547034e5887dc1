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

TEST_CASE("a damaged tokenizer file is refused") {
  for (const char* json : {"", "[]", "{}", "<html>", R"({"model": {"type": "WordPiece"}})"}) {
    CHECK(Tokenizer::from_json(json).status().code() == Code::InvalidArgument);
  }
}

}  // namespace
}  // namespace rt
