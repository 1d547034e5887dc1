#include "runtime/core/dimensions.h"

namespace rt {
namespace {

static_assert(static_cast<int>(schema::SizeOp::Max) - static_cast<int>(schema::SizeOp::Add) ==
              static_cast<int>(Arithmetic::Max));

void evaluate_sizes(const Frame& frame, std::span<const int64_t> dimensions) {
  for (size_t i = 0; i < frame.file.graph().expressions()->size(); ++i) {
    const schema::Expression& expression = frame.file.expression(i);
    if (expression.op() == schema::SizeOp::Number) {
      frame.sizes[i] = expression.value();
    } else if (expression.op() == schema::SizeOp::Dimension) {
      frame.sizes[i] = dimensions[expression.a()];
    } else {
      const auto op = static_cast<Arithmetic>(static_cast<int>(expression.op()) -
                                              static_cast<int>(schema::SizeOp::Add));
      frame.sizes[i] = apply(op, frame.sizes[expression.a()], frame.sizes[expression.b()]).value();
    }
  }
}

}  // namespace

Status check_input_shape(const File& file, size_t input, const Shape& shape) {
  const schema::Port& port = *file.graph().inputs()->Get(input);
  const Shape least = shape_of(port.min_shape());
  const Shape most = file.largest_shape(input);
  bool fits = shape.valid() && shape.rank() == most.rank();
  for (size_t axis = 0; fits && axis < shape.rank(); ++axis) {
    fits = shape[axis] >= 0 && shape[axis] >= least[axis] && shape[axis] <= most[axis];
  }
  RT_REQUIRE(fits || least != most, "input '{}' has shape {}, but the model takes {}",
             text_of(port.name()), shape, most);
  RT_REQUIRE(fits,
             "input '{}' has shape {}, but the model takes {} to {}; convert --dim sets that range",
             text_of(port.name()), shape, least, most);
  return {};
}

Status bind_dimensions(const Frame& frame, std::span<int64_t> dimensions) {
  const schema::Graph& graph = frame.file.graph();
  for (size_t i = 0; i < dimensions.size(); ++i) dimensions[i] = graph.dimensions()->Get(i)->max();
  // Backwards, so that the first input to use a dimension sets it and a later one gets the blame.
  for (size_t input = graph.inputs()->size(); input-- > 0;) {
    const auto sizes = ops::elements_of(graph.inputs()->Get(input)->shape());
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const schema::Expression& size = frame.file.expression(sizes[axis]);
      if (size.op() == schema::SizeOp::Dimension) dimensions[size.a()] = frame.shapes[input][axis];
    }
  }
  evaluate_sizes(frame, dimensions);

  for (size_t input = 0; input < graph.inputs()->size(); ++input) {
    const schema::Port& port = *graph.inputs()->Get(input);
    Shape expected;
    for (const int32_t size : *port.shape()) expected.push_back(frame.sizes[size]);
    RT_REQUIRE(frame.shapes[input] == expected,
               "input '{}' has shape {}, but must have {} to go with the other inputs",
               text_of(port.name()), frame.shapes[input], expected);
  }
  return {};
}

Status bind_count(const Frame& frame, const Step& trim, std::span<int64_t> dimensions) {
  const int32_t index = trim.attributes().dimension();
  const schema::Dimension& dimension = *frame.file.graph().dimensions()->Get(index);
  const int64_t count = *trim.input(1).as<int64_t>();
  RT_REQUIRE(count >= dimension.min() && count <= dimension.max(),
             "its count is {}, but must be from {} to {}", count, dimension.min(), dimension.max());
  dimensions[index] = count;
  evaluate_sizes(frame, dimensions);
  return {};
}

}  // namespace rt
