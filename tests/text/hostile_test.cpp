// Tokenizers and templates that are well formed, but would take without end if they were obeyed.
#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "rt/generate.h"

namespace rt {
namespace {

using Ids = std::vector<int64_t>;

std::string repeated(const std::string& part, size_t count, const std::string& separator = "") {
  std::string all = part;
  while (--count > 0) all += separator + part;
  return all;
}

std::string sequence(const std::string& list, const std::string& stage, size_t count) {
  return R"({"type": "Sequence", ")" + list + R"(": [)" + repeated(stage, count, ",") + "]}";
}

std::string replace(const std::string& regex, const std::string& content) {
  return R"({"type": "Replace", "pattern": {"Regex": ")" + regex + R"("}, "content": ")" + content +
         R"("})";
}

Result<Tokenizer> with(const std::string& members) {
  return Tokenizer::from_json("{" + members + R"(, "model": {"vocab": {"a": 0}, "merges": []}})");
}

bool mentions(const Status& status, std::string_view text) {
  return std::string_view(status.message()).find(text) != std::string_view::npos;
}

TEST_CASE("encoding stops when its work is out of proportion to the text") {
  const std::string big(100'000, 'b');
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("normalizer": )" + replace("(a|aa)+[bc]", ""), std::string(100, 'a')},
      {R"("normalizer": )" + replace("a*[bc]", ""), std::string(10'000, 'a') + "xb"},
      {R"("normalizer": )" + replace("(?:(?=a*+)a)*+b|c", ""), std::string(10'000, 'a') + "xb"},
      {R"("normalizer": )" + replace(repeated("(a|a)", 40) + "[bc]", ""), std::string(100, 'a')},
      {R"("normalizer": )" + replace("a", big), std::string(100, 'a')},
      {R"("normalizer": )" + sequence("normalizers", replace("a", "aa"), 64), "a"},
      {R"("pre_tokenizer": )" +
           sequence("pretokenizers", R"({"type": "ByteLevel", "use_regex": false})", 64),
       "é"},
      {R"("normalizer": {"type": "Prepend", "prepend": ")" + big + R"("})", "a"},
      {R"("added_tokens": [{"id": 1, "content": ")" + std::string(10'000, 'a') + R"(b"},
                           {"id": 2, "content": ")" +
           std::string(10'000, 'a') + R"(0"}])",
       std::string(20'000, 'a')},
  };
  for (const auto& entry : cases) {
    CAPTURE(entry.first.substr(0, 100));
    const auto tokenizer = with(entry.first);
    REQUIRE(tokenizer.ok());
    CHECK(mentions(tokenizer->encode(entry.second).status(), "far more work"));
  }
}

TEST_CASE("so do decoding, and the reading of added tokens") {
  const auto tokenizer = with(R"("decoder": )" + sequence("decoders", replace("a", "aa"), 64));
  REQUIRE(tokenizer.ok());
  CHECK(mentions(tokenizer->decode(Ids{0}).status(), "far more work"));
  const std::string doubling =
      R"("normalizer": )" + sequence("normalizers", replace("a", "aa"), 24);
  CHECK(mentions(with(doubling + R"(, "added_tokens": [{"id": 1, "content": "a"}])").status(),
                 "far more work"));
}

TEST_CASE("WordPiece covers a long word where the file allows one") {
  const auto tokenizer = Tokenizer::from_json(R"({"model": {
    "unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 1000000,
    "vocab": {"?": 0, "é": 1, "##é": 2}}})");
  REQUIRE(tokenizer.ok());
  const auto ids = tokenizer->encode(repeated("é", 50'000));
  REQUIRE(ids.ok());
  Ids expected(50'000, 2);
  expected[0] = 1;
  CHECK(*ids == expected);
}

TEST_CASE("thousands of added tokens that start alike are told apart") {
  std::string tokens, text;
  Ids expected;
  for (int id = 1; id < 5000; ++id) {
    const std::string content = "<" + std::to_string(id);
    tokens += R"({"id": )" + std::to_string(id) + R"(, "content": ")" + content + R"("},)";
    text += content + "a<";
    expected.insert(expected.end(), {id, 0});
  }
  tokens.pop_back();
  const auto tokenizer = with(R"("added_tokens": [)" + tokens + "]");
  REQUIRE(tokenizer.ok());
  CHECK(*tokenizer->encode(text) == expected);
}

TEST_CASE("absurd numbers and lists are refused") {
  const std::string marker = R"({"SpecialToken": {"id": "s"}})";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="})", "damaged"},
      {R"("normalizer": )" + replace("a{99999}", ""), "counts above 999"},
      {R"("decoder": {"type": "Strip", "start": -1e300})", "an id or a count"},
      {R"("post_processor": {"type": "BertProcessing", "cls": ["", -1], "sep": ["", 0]})",
       "an id or a count"},
      {R"("normalizer": )" + sequence("normalizers", R"({"type": "NFC"})", 1000), "too many"},
      {R"("post_processor": {"type": "TemplateProcessing", "single": [)" +
           repeated(marker, 100, ",") + R"(], "special_tokens": {"s": {"ids": [)" +
           repeated("0", 100, ",") + "]}}}",
       "too many"},
  };
  for (const auto& entry : cases) {
    CAPTURE(entry.first.substr(0, 100));
    CHECK(mentions(with(entry.first).status(), entry.second));
  }
}

TEST_CASE("a template is stopped at its limits") {
  const std::string grow = "{% set n = namespace(x='ab') %}{% for i in range(99) %}{% set n.x = ";
  const std::string loop = "{% for i in range(9999) %}";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {repeated("{% if a %}", 10'000), "too deeply"},
      {"{{ " + repeated("(", 10'000) + repeated(")", 10'000) + " }}", "too deeply"},
      {"{{ " + repeated("not ", 10'000) + " }}", "too deeply"},
      {"{{ a" + repeated(".a", 10'000) + " }}", "too long"},
      {"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "too deeply"},
      {grow + "[n.x] %}{% endfor %}", "too deeply"},
      {grow + "n.x + n.x %}{% endfor %}", "too much text"},
      {loop + loop + "{% set a = [0] * 999 %}{% endfor %}{% endfor %}", "too many steps"},
      {"{{ 2 ** 999 }}", "64 bits"},
      {"\xFF", "not UTF-8"},
  };
  const ChatMessage message{"user", "Hi"};
  for (const auto& entry : cases) {
    CAPTURE(entry.first.substr(0, 100));
    const auto format = ChatFormat::from_template(entry.first, "");
    CHECK(mentions(format.ok() ? format->prompt({&message, 1}).status() : format.status(),
                   entry.second));
  }
}

}  // namespace
}  // namespace rt
