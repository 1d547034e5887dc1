#include "rt/encoder.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "runtime/python/binding.h"

namespace rt::python {
namespace {

Encoder create_encoder(const LoadedModel& loaded, size_t threads, std::string_view isa) {
  return value_of(
      without_gil([&] { return Encoder::create(loaded.model, {.threads = threads, .isa = isa}); }));
}

nb::list rows_of(const std::vector<TextLabel>& labels) {
  nb::list rows;
  for (const TextLabel& label : labels) {
    rows.append(nb::make_tuple(label.index, to_python(label.name), label.score));
  }
  return rows;
}

nb::list rows_of(const std::vector<TextSpan>& spans) {
  nb::list rows;
  for (const TextSpan& span : spans) {
    rows.append(nb::make_tuple(span.begin, span.end, to_python(span.label), span.score));
  }
  return rows;
}

nb::tuple embed(Encoder& encoder, std::string_view text, std::string_view prompt_name) {
  const TextEmbedding result =
      value_of(without_gil([&] { return encoder.embed(text, prompt_name); }));
  return nb::make_tuple(result.values, result.truncated);
}

nb::tuple classify(Encoder& encoder, std::string_view text,
                   const std::optional<std::string>& pair) {
  const TextClasses result = value_of(without_gil([&] { return encoder.classify(text, pair); }));
  return nb::make_tuple(rows_of(result.labels), result.truncated);
}

nb::list rerank(Encoder& encoder, std::string_view query, const std::vector<std::string>& texts) {
  const std::vector<std::string_view> documents(texts.begin(), texts.end());
  nb::list rows;
  for (const RankedText& ranked :
       value_of(without_gil([&] { return encoder.rerank(query, documents); }))) {
    rows.append(nb::make_tuple(ranked.index, ranked.score, ranked.truncated));
  }
  return rows;
}

nb::list find_entities(Encoder& encoder, std::string_view text) {
  return rows_of(value_of(without_gil([&] { return encoder.find_entities(text); })));
}

nb::list answer(Encoder& encoder, std::string_view question, std::string_view context, size_t top) {
  return rows_of(value_of(without_gil([&] { return encoder.answer(question, context, top); })));
}

nb::list fill_masks(Encoder& encoder, std::string_view text, size_t top) {
  nb::list rows;
  for (const MaskFill& fill :
       value_of(without_gil([&] { return encoder.fill_masks(text, top); }))) {
    rows.append(rows_of(fill.tokens));
  }
  return rows;
}

}  // namespace

void bind_encoder(nb::module_& scope) {
  nb::class_<Encoder>(scope, "Encoder")
      .def("task", [](const Encoder& encoder) { return static_cast<int>(encoder.task()); })
      .def("max_tokens", &Encoder::max_tokens)
      .def("embed", embed)
      .def("classify", classify, nb::arg(), nb::arg().none())
      .def("rerank", rerank)
      .def("find_entities", find_entities)
      .def("answer", answer)
      .def("fill_masks", fill_masks);
  scope.def("create_encoder", create_encoder, nb::keep_alive<0, 1>());
}

}  // namespace rt::python
