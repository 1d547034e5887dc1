#include "tests/converter/support/run_graph.h"

#include <algorithm>

#include "converter/ir/evaluate.h"
#include "converter/writer/writer.h"

namespace rt::test {

using converter::check;
using converter::unwrap;

Loaded::Loaded(std::vector<std::byte> bytes, const SessionOptions& options)
    : file(std::move(bytes)),
      model(unwrap(Model::view(file))),
      session(unwrap(Session::create(model, options))) {}

Loaded::Loaded(const converter::Graph& graph, const SessionOptions& options)
    : Loaded(converter::write_model(graph), options) {}

Tensors Loaded::run(const Tensors& inputs) { return run_session(model, session, inputs); }

Tensors run_session(const Model& model, Session& session, const Tensors& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) check(session.set_input(i, inputs[i].view()));
  check(session.run());
  Tensors outputs;
  for (size_t i = 0; i < model.output_count(); ++i) outputs.emplace_back(session.output(i));
  return outputs;
}

void set_zeros(Session& session) {
  const Model model = session.model();
  for (size_t i = 0; i < model.input_count(); ++i) {
    std::ranges::fill(unwrap(session.resize_input(i, model.input(i).max_shape)), std::byte{0});
  }
}

Tensors run_graph(const converter::Graph& graph, const Tensors& inputs,
                  const SessionOptions& options) {
  return Loaded(graph, options).run(inputs);
}

Constant random_floats(Random& random, const Shape& shape, float low, float high) {
  return {shape, random.reals(shape.elements(), low, high)};
}

std::vector<double> numbers_of(const Constant& tensor) {
  const Constant wide = converter::converted(tensor, DType::Float64);
  return {wide.as<double>().begin(), wide.as<double>().end()};
}

bool identical(const Tensors& a, const Tensors& b) {
  return std::ranges::equal(a, b, [](const Constant& x, const Constant& y) {
    return x.dtype() == y.dtype() && x.shape() == y.shape() &&
           std::ranges::equal(x.as<char>(), y.as<char>());
  });
}

std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const converter::Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace rt::test
