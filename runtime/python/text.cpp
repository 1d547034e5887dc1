#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <exception>

#include "rt/generate.h"
#include "runtime/python/binding.h"

namespace rt::python {
namespace {

using Ids = std::vector<int64_t>;

Tokenizer read_tokenizer(std::string_view json) {
  return value_of(without_gil([&] { return Tokenizer::from_json(json); }));
}

Ids encode(const Tokenizer& tokenizer, std::string_view text, bool special, size_t max_tokens) {
  return value_of(without_gil([&] { return tokenizer.encode(text, {special, max_tokens}); }));
}

nb::str decode(const Tokenizer& tokenizer, const Ids& ids, bool skip_special) {
  return to_python(value_of(tokenizer.decode(ids, {.skip_special_tokens = skip_special})));
}

Generator create_generator(const LoadedModel& loaded, size_t threads, std::string_view isa) {
  return value_of(without_gil(
      [&] { return Generator::create(loaded.model, {.threads = threads, .isa = isa}); }));
}

GenerateOptions generate_options(size_t max_tokens, bool ignore_end, float temperature,
                                 size_t top_k, float top_p, uint64_t seed) {
  return {max_tokens, ignore_end, {temperature, top_k, top_p, seed}};
}

/// An exception from `on_text` ends the generation in good order, and is raised after it.
template <class Start>
nb::tuple generate(GenerateOptions options, const nb::callable& on_text, const Start& start) {
  std::exception_ptr raised;
  options.on_text = [&](std::string_view piece) {
    bool go_on = false;
    with_gil([&] {
      try {
        go_on = nb::cast<bool>(on_text(to_python(piece)));
      } catch (const std::exception&) {
        raised = std::current_exception();
      }
    });
    return go_on;
  };
  Result<Generation> result = without_gil([&] { return start(options); });
  if (raised) std::rethrow_exception(raised);
  const Generation done = value_of(std::move(result));
  return nb::make_tuple(to_python(done.text), done.tokens, static_cast<int>(done.stop_reason),
                        done.prompt_tokens, done.cached_tokens, done.prompt_seconds,
                        done.generation_seconds);
}

nb::tuple complete(Generator& generator, std::string_view text, const GenerateOptions& options,
                   const nb::callable& on_text) {
  return generate(options, on_text, [&](const auto& all) { return generator.complete(text, all); });
}

nb::tuple chat(Generator& generator, const std::vector<std::pair<std::string, std::string>>& turns,
               const GenerateOptions& options, const nb::callable& on_text) {
  std::vector<ChatMessage> messages;
  messages.reserve(turns.size());
  for (const auto& [role, content] : turns) messages.push_back({role, content});
  return generate(options, on_text, [&](const auto& all) { return generator.chat(messages, all); });
}

}  // namespace

void bind_text(nb::module_& scope) {
  nb::class_<Tokenizer>(scope, "Tokenizer").def("encode", encode).def("decode", decode);
  scope.def("read_tokenizer", read_tokenizer);
  const nb::class_<GenerateOptions> opaque(scope, "GenerateOptions");
  scope.def("generate_options", generate_options);
  nb::class_<Generator>(scope, "Generator")
      .def("complete", complete)
      .def("chat", chat)
      .def("cancel", &Generator::cancel)
      .def("clear_cancel", &Generator::clear_cancel);
  scope.def("create_generator", create_generator, nb::keep_alive<0, 1>());
}

}  // namespace rt::python
