// rt/rt_text.h. tests/programs/generate_in_c.c covers the generator, which needs a model.
#include <doctest/doctest.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "rt/rt_text.h"

namespace {

using Ids = std::vector<int64_t>;

struct Handle {
  explicit Handle(std::string_view json) {
    REQUIRE(rt_tokenizer_create(json.data(), json.size(), &tokenizer, nullptr) == RT_OK);
  }
  ~Handle() { rt_tokenizer_destroy(tokenizer); }

  Ids encode(std::string_view text, const rt_encode_options& options = {}) const {
    int64_t* ids = nullptr;
    size_t count = 0;
    REQUIRE(rt_tokenizer_encode(tokenizer, text.data(), text.size(), &options, &ids, &count,
                                nullptr) == RT_OK);
    Ids result(ids, ids + count);
    rt_text_free(ids);
    return result;
  }

  std::string decode(const Ids& ids, const rt_decode_options& options = {}) const {
    char* text = nullptr;
    size_t length = 0;
    REQUIRE(rt_tokenizer_decode(tokenizer, ids.data(), ids.size(), &options, &text, &length,
                                nullptr) == RT_OK);
    CHECK(text[length] == '\0');
    std::string result(text, length);
    rt_text_free(text);
    return result;
  }

  rt_tokenizer* tokenizer = nullptr;
};

TEST_CASE("C: encoding follows its options, and names mistakes") {
  const Handle c(R"({
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
    "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
              "max_input_chars_per_word": 9, "vocab": {"[UNK]": 0, "cat": 3, "##s": 4}}})");
  CHECK(c.encode("cats") == Ids{1, 3, 4, 2});
  CHECK(c.encode({}) == Ids{1, 2});
  CHECK(c.encode("cats", {.omit_special_tokens = true}) == Ids{3, 4});
  CHECK(c.encode("cats", {.max_tokens = 3}) == Ids{1, 3, 2});
  CHECK(rt_tokenizer_find(c.tokenizer, "cats", 3) == 3);
  CHECK(rt_tokenizer_find(c.tokenizer, "cats", 4) == -1);

  rt_error error;
  int64_t stale = 0;
  int64_t* ids = &stale;
  size_t count = 9;
  CHECK(rt_tokenizer_encode(c.tokenizer, "caf\xE9", 4, nullptr, &ids, &count, &error) ==
        RT_INVALID_ARGUMENT);
  CHECK(std::string(error.message).find("byte 3") != std::string::npos);
  CHECK((ids == nullptr && count == 0));
  rt_tokenizer* none = c.tokenizer;
  CHECK(rt_tokenizer_create("<html>", 6, &none, nullptr) == RT_INVALID_ARGUMENT);
  CHECK(none == nullptr);
  CHECK(rt_tokenizer_create(nullptr, 0, &none, &error) == RT_INVALID_ARGUMENT);
  CHECK(std::string(error.message) == "rt_tokenizer_create: 'json' is null");
}

TEST_CASE("C: decoding follows its options") {
  const Handle c(R"({
    "added_tokens": [{"id": 2, "content": "<s>", "special": true}],
    "decoder": {"type": "Metaspace", "replacement": "_"},
    "model": {"type": "BPE", "vocab": {"_a": 0, "b": 1}, "merges": []}})");
  CHECK(c.decode({2, 0, 1, 0}) == "ab a");
  CHECK(c.decode({}).empty());
  CHECK(c.decode({0, 1}, {.continues_text = true}) == " ab");
  CHECK(c.decode({2, 0}, {.keep_special_tokens = true}) == "<s> a");
}

TEST_CASE("C: a stream gives whole characters, and outlives its tokenizer") {
  rt_text_stream* stream = nullptr;
  {
    // Byte-level BPE spells the two bytes of "é" so.
    const Handle c(R"({"decoder": {"type": "ByteLevel"},
                       "model": {"type": "BPE", "vocab": {"Ã": 0, "©": 1}, "merges": []}})");
    REQUIRE(rt_text_stream_create(c.tokenizer, nullptr, &stream, nullptr) == RT_OK);
  }
  const char* piece = nullptr;
  for (const auto& [id, expected] : {std::pair(0, ""), {1, "é"}, {0, ""}}) {
    REQUIRE(rt_text_stream_push(stream, id, &piece, nullptr, nullptr) == RT_OK);
    CHECK(std::string(piece) == expected);
  }
  size_t length = 0;
  REQUIRE(rt_text_stream_finish(stream, &piece, &length, nullptr) == RT_OK);
  CHECK(std::string(piece, length) == "\uFFFD");
  rt_text_stream_destroy(stream);
}

TEST_CASE("C: zeros in a sampler's options are the defaults") {
  const auto drawn = [](const rt_sampler_options& options) {
    constexpr float kLogits[] = {1.0F, 1.2F, 1.1F};
    rt_sampler* sampler = nullptr;
    REQUIRE(rt_sampler_create(&options, &sampler, nullptr) == RT_OK);
    std::set<int64_t> ids;
    int64_t id = -1;
    for (int i = 0; i < 100; ++i) {
      REQUIRE(rt_sampler_sample(sampler, kLogits, 3, &id, nullptr) == RT_OK);
      ids.insert(id);
    }
    CHECK(rt_sampler_sample(sampler, kLogits, 0, &id, nullptr) == RT_INVALID_ARGUMENT);
    rt_sampler_destroy(sampler);
    return Ids(ids.begin(), ids.end());
  };
  CHECK(drawn({}) == Ids{1});
  CHECK(drawn({.temperature = 1}) == Ids{0, 1, 2});
  CHECK(drawn({.temperature = 1, .top_k = 2}) == Ids{1, 2});
  CHECK(drawn({.temperature = 1, .top_p = 0.1F}) == Ids{1});
}

TEST_CASE("C: a chat format writes a prompt") {
  constexpr std::string_view kJinja =
      "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}"
      "{% endfor %}{{ '<|im_start|>assistant\n' if add_generation_prompt }}";
  rt_chat_format* format = nullptr;
  REQUIRE(rt_chat_format_create(kJinja.data(), kJinja.size(), nullptr, &format, nullptr) == RT_OK);
  CHECK(std::string(rt_chat_format_end_of_turn(format)) == "<|im_end|>");
  const rt_chat_message messages[] = {{"user", "Hi"}, {"user", nullptr}};
  char* text = nullptr;
  REQUIRE(rt_chat_format_prompt(format, messages, 1, &text, nullptr, nullptr) == RT_OK);
  CHECK(std::string(text) == "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n");
  rt_text_free(text);
  CHECK(rt_chat_format_prompt(format, messages, 2, &text, nullptr, nullptr) == RT_INVALID_ARGUMENT);
  rt_chat_format_destroy(format);
}

constexpr std::string_view kLetters = R"({
  "added_tokens": [{"id": 4, "content": "<a>", "special": true}],
  "model": {"vocab": {"a": 0, "b": 1, "<": 2, ">": 3}, "merges": []}})";

TEST_CASE("C: a chat's ids take variables and fields, whose text stays text") {
  constexpr std::string_view kJinja =
      "<a>{{ note }}{{ messages[0].name }}{{ 'a' if add_generation_prompt }}";
  const Handle c(kLetters);
  rt_chat_format* format = nullptr;
  REQUIRE(rt_chat_format_create(kJinja.data(), kJinja.size(), nullptr, &format, nullptr) == RT_OK);
  const rt_chat_message message = {"user", ""};
  const char* fields = R"({"name": "b"})";
  const rt_chat_options options = {R"({"note": "<a>"})", &fields, true};
  int64_t* ids = nullptr;
  size_t count = 0;
  REQUIRE(rt_chat_format_encode(format, c.tokenizer, &message, 1, &options, &ids, &count,
                                nullptr) == RT_OK);
  CHECK(Ids(ids, ids + count) == Ids{4, 2, 0, 3, 1});
  rt_text_free(ids);
  rt_chat_format_destroy(format);
}

TEST_CASE("C: the tokens of a pair say where they come from") {
  const Handle c(kLetters);
  const rt_encode_options options = {
      .max_tokens = 3, .parse_special_tokens = true, .truncation = RT_TRUNCATE_ONLY_FIRST};
  rt_token* tokens = nullptr;
  size_t count = 0;
  REQUIRE(rt_tokenizer_tokenize(c.tokenizer, "ab", 2, "b<a>", 4, &options, &tokens, &count,
                                nullptr) == RT_OK);
  REQUIRE(count == 3);
  const rt_token last = tokens[2];
  rt_text_free(tokens);
  CHECK(Ids{last.id, last.segment_id, last.text} == Ids{4, 1, 1});
  CHECK(std::vector{last.word, last.begin, last.end} == std::vector<size_t>{1, 1, 4});
}

}  // namespace
