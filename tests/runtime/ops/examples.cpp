#include "tests/runtime/ops/examples.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/evaluate.h"
#include "converter/writer/writer.h"

namespace rt::test {

double Operand::at(const Index& index) const {
  size_t position = 0;
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    position = position * shape[axis] + (shape[axis] == 1 ? 0 : index[axis]);
  }
  return numbers.at(position);
}

Operand Author::floats(const Shape& shape, Source source, float low, float high) {
  const std::vector<float> values = random_.reals(shape.elements(), low, high);
  return add(Constant(shape, values), {values.begin(), values.end()}, source);
}

Operand Author::integers(DType dtype, const Shape& shape, int low, int high, Source source) {
  const std::vector<double> values = random_.integers<double>(shape.elements(), low, high);
  return add(converter::converted(Constant(shape, values), dtype), values, source);
}

Operand Author::add(const Constant& tensor, std::vector<double> numbers, Source source) {
  const Shape& shape = tensor.shape();
  if (source == Stored) return {graph.constant(tensor), shape, std::move(numbers)};
  inputs_.push_back(tensor);
  const converter::Type type = {tensor.dtype(), Sizes(shape.begin(), shape.end())};
  return {graph.add_input(std::to_string(inputs_.size()), type), shape, std::move(numbers)};
}

void Author::expect(Value result, DType dtype, const Shape& shape,
                    const std::function<double(const Index&)>& element, double tolerance) {
  std::vector<double> expected;
  for (int64_t position = 0; position < shape.elements(); ++position) {
    Index index;
    for (size_t axis = 0; axis < shape.rank(); ++axis) {
      index.push_back(position / shape.elements(axis + 1) % shape[axis]);
    }
    expected.push_back(element(index));
  }
  graph.outputs = {{"result", result}};
  examples_.push_back(
      {op_, converter::write_model(graph), inputs_, dtype, shape, std::move(expected), tolerance});
}

double quantized(double real, converter::Quantization quantization) {
  const double whole = std::nearbyint(real / quantization.scale()) + quantization.zero_point();
  return std::clamp(whole, 0.0, 255.0);
}

const std::vector<Example>& all_examples() {
  static const std::vector<Example> examples = [] {
    std::vector<Example> all;
    const auto write = [&](Op op, void (*examples_of_op)(Author&)) {
      Author author(op, all);
      examples_of_op(author);
    };
#define RT_OPERATOR(name, ...) write(Op::name, write_examples<Op::name>);
#include "runtime/core/ops/list.h"
#undef RT_OPERATOR
    return all;
  }();
  return examples;
}

}  // namespace rt::test
