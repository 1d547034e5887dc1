// Tokenizers and chat templates.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "runtime/python/binding.h"
#include "runtime/python/turns.h"

namespace rt::python {
namespace {

using Ids = std::vector<int64_t>;

Tokenizer read_tokenizer(std::string_view json) {
  return value_of(without_gil([&] { return Tokenizer::from_json(json); }));
}

Ids encode(const Tokenizer& tokenizer, std::string_view text, bool markers, size_t max_tokens,
           bool parse) {
  return value_of(without_gil([&] {
    return tokenizer.encode(text, {markers, max_tokens, parse});
  }));
}

/// For each offset in bytes, the offset in characters.
std::vector<size_t> character_offsets(std::string_view text) {
  std::vector<size_t> offsets = {0};
  for (const char byte : text) offsets.push_back(offsets.back() + ((byte & 0xC0) != 0x80 ? 1 : 0));
  return offsets;
}

nb::tuple tokenize(const Tokenizer& tokenizer, std::string_view text,
                   const std::optional<std::string>& pair, bool markers, size_t max_tokens,
                   bool parse, uint8_t truncation) {
  const EncodeOptions options{markers, max_tokens, parse, static_cast<Truncation>(truncation)};
  const Encoding encoding = value_of(without_gil([&] {
    return pair ? tokenizer.tokenize_pair(text, *pair, options) : tokenizer.tokenize(text, options);
  }));
  const std::array offsets = {character_offsets(text), character_offsets(pair.value_or(""))};
  nb::list sources;
  for (const TokenSource& source : encoding.sources) {
    const std::vector<size_t>& own = offsets[source.text == 1 ? 1 : 0];
    sources.append(nb::make_tuple(source.text, source.word, own[source.begin], own[source.end]));
  }
  return nb::make_tuple(encoding.ids, encoding.segment_ids, sources, encoding.truncated);
}

nb::str decode(const Tokenizer& tokenizer, const Ids& ids, bool skip_special) {
  return to_python(value_of(tokenizer.decode(ids, {.skip_special_tokens = skip_special})));
}

ChatFormat read_chat_format(const LoadedModel& loaded) {
  return value_of(without_gil([&] { return ChatFormat::from_model(loaded.model); }));
}

Ids encode_chat(const ChatFormat& format, const Tokenizer& tokenizer, const Turns& turns,
                const std::string& variables, bool opens_answer) {
  return value_of(without_gil([&] {
    return format.encode(tokenizer, messages_of(turns), {variables, opens_answer});
  }));
}

nb::str write_prompt(const ChatFormat& format, const Turns& turns, const std::string& variables,
                     bool opens_answer) {
  return to_python(value_of(without_gil([&] {
    return format.prompt(messages_of(turns), {variables, opens_answer});
  })));
}

}  // namespace

void bind_tokenizer(nb::module_& scope) {
  nb::class_<Tokenizer>(scope, "Tokenizer")
      .def("encode", encode)
      .def("tokenize", tokenize, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg())
      .def("decode", decode);
  scope.def("read_tokenizer", read_tokenizer);
  nb::class_<ChatFormat>(scope, "ChatFormat")
      .def("encode", encode_chat)
      .def("prompt", write_prompt);
  scope.def("read_chat_format", read_chat_format);
}

}  // namespace rt::python
