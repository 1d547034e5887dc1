#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <exception>

#include "rt/generate.h"
#include "runtime/python/binding.h"
#include "runtime/python/turns.h"

namespace rt::python {
namespace {

Generator create_generator(const LoadedModel& loaded, size_t threads, std::string_view isa) {
  return value_of(without_gil(
      [&] { return Generator::create(loaded.model, {.threads = threads, .isa = isa}); }));
}

/// What is not given is as the model has it.
GenerateOptions generate_options(const Generator& generator, size_t max_tokens, bool ignore_end,
                                 std::optional<float> temperature, std::optional<size_t> top_k,
                                 std::optional<float> top_p, std::optional<float> penalty,
                                 uint64_t seed, std::vector<std::string> stop, bool prompt_lookup) {
  const SamplerOptions& own = generator.sampler_options();
  return {.max_tokens = max_tokens,
          .ignore_end = ignore_end,
          .sampler = {temperature.value_or(own.temperature), top_k.value_or(own.top_k),
                      top_p.value_or(own.top_p), seed, penalty.value_or(own.repetition_penalty)},
          .stop = std::move(stop),
          .prompt_lookup = prompt_lookup};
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
                        done.generation_seconds, done.guessed_tokens);
}

nb::tuple complete(Generator& generator, std::string_view text, bool parse_special_tokens,
                   GenerateOptions options, const nb::callable& on_text) {
  options.parse_special_tokens = parse_special_tokens;
  return generate(options, on_text, [&](const auto& all) { return generator.complete(text, all); });
}

nb::tuple chat(Generator& generator, const Turns& turns, const std::string& variables,
               GenerateOptions options, const nb::callable& on_text) {
  options.chat.variables = variables;
  const std::vector<ChatMessage> messages = messages_of(turns);
  return generate(options, on_text, [&](const auto& all) { return generator.chat(messages, all); });
}

}  // namespace

void bind_text(nb::module_& scope) {
  const nb::class_<GenerateOptions> opaque(scope, "GenerateOptions");
  scope.def("generate_options", generate_options, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
            nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  nb::class_<Generator>(scope, "Generator")
      .def("complete", complete)
      .def("chat", chat)
      .def("cancel", &Generator::cancel)
      .def("clear_cancel", &Generator::clear_cancel);
  scope.def("create_generator", create_generator, nb::keep_alive<0, 1>());
}

}  // namespace rt::python
