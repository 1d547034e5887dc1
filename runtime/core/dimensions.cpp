#include "runtime/core/dimensions.h"

#include <algorithm>

namespace rt {
namespace {

void evaluate_sizes(const RunFrame& frame, std::span<const int64_t> dimensions) {
  for (size_t i = 0; i < frame.file.graph().expressions()->size(); ++i) {
    const schema::Expression& expression = frame.file.expression(i);
    if (expression.op() == schema::SizeOp::Number) {
      frame.sizes[i] = expression.value();
    } else if (expression.op() == schema::SizeOp::Dimension) {
      frame.sizes[i] = dimensions[expression.a()];
    } else {
      frame.sizes[i] =
          combine(expression, frame.sizes[expression.a()], frame.sizes[expression.b()]);
    }
  }
}

bool is_free(const File& file, int32_t dimension) {
  for (const schema::Port* input : *file.graph().inputs()) {
    for (const int32_t index : *input->shape()) {
      const schema::Expression& size = file.expression(index);
      if (size.op() == schema::SizeOp::Dimension && size.a() == dimension) return false;
    }
  }
  for (const schema::Node* node : *file.graph().nodes()) {
    if (node->op() == schema::Op::Trim && node->attributes()->dimension() == dimension) {
      return false;
    }
  }
  return true;
}

}  // namespace

int64_t combine(const schema::Expression& expression, int64_t a, int64_t b) {
  constexpr int kFirst = static_cast<int>(schema::SizeOp::Add);
  static_assert(static_cast<int>(schema::SizeOp::Max) - kFirst ==
                static_cast<int>(Arithmetic::Max));
  return apply(static_cast<Arithmetic>(static_cast<int>(expression.op()) - kFirst), a, b).value();
}

Result<size_t> find_free_dimension(const File& file, std::string_view name, int64_t value) {
  Message others;
  for (size_t i = 0; i < file.graph().dimensions()->size(); ++i) {
    const schema::Dimension& dimension = *file.graph().dimensions()->Get(i);
    if (!is_free(file, static_cast<int32_t>(i))) continue;
    if (text_of(dimension.name()) == name) {
      RT_REQUIRE(value >= dimension.min() && value <= dimension.max(),
                 "dimension '{}' cannot be {}; choose from {} to {}", name, value, dimension.min(),
                 dimension.max());
      return i;
    }
    if (!others.view().empty()) others.append(", ");
    others.append(text_of(dimension.name()));
  }
  return error(Code::InvalidArgument,
               "there is no dimension '{}' to set; besides those that follow from its inputs, the "
               "model has: {}",
               {name, others.view().empty() ? std::string_view("none") : others.view()});
}

Status check_input_shape(const File& file, size_t input, const Shape& shape) {
  const schema::Port& port = *file.graph().inputs()->Get(input);
  const Shape least = shape_of(port.min_shape());
  const Shape most = file.largest_shape(input);
  bool fits = shape.valid() && shape.rank() == most.rank();
  bool range_is_at_fault = false;
  for (size_t axis = 0; fits && axis < shape.rank(); ++axis) {
    fits = shape[axis] >= 0 && shape[axis] >= least[axis] && shape[axis] <= most[axis];
    range_is_at_fault = least[axis] != most[axis];
  }
  RT_REQUIRE(fits || least != most, "input '{}' has shape {}, but the model takes {}",
             text_of(port.name()), shape, most);
  RT_REQUIRE(fits, "input '{}' has shape {}, but the model takes {} to {}{}", text_of(port.name()),
             shape, least, most, range_is_at_fault ? "; convert --dim sets that range" : "");
  return {};
}

Status bind_dimensions(const RunFrame& frame, std::span<const int64_t> chosen,
                       std::span<int64_t> dimensions) {
  const schema::Graph& graph = frame.file.graph();
  std::ranges::copy(chosen, dimensions.begin());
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

Status bind_count(const RunFrame& frame, const Step& trim, std::span<int64_t> dimensions) {
  const int32_t index = trim.attributes().dimension();
  const schema::Dimension& dimension = *frame.file.graph().dimensions()->Get(index);
  const ops::Operand given = trim.input(1);
  const int64_t count = given.rank() == 0 ? *given.as<int64_t>() : -1;
  // converter/ir/data_dimensions.h says which names have a flag.
  const std::string_view name = text_of(dimension.name());
  std::string_view flag = name;
  flag.remove_suffix(name.size() - std::min(name.find('#'), name.size()));
  RT_REQUIRE(count <= dimension.max() || !name.starts_with("computed") || flag == "computed",
             "it computes a size of {}, but the bound is {}; convert with a larger --dim {}=MAX",
             count, dimension.max(), flag);
  RT_REQUIRE(count >= dimension.min() && count <= dimension.max(),
             "its count is {}, but must be from {} to {}", count, dimension.min(), dimension.max());
  dimensions[index] = count;
  evaluate_sizes(frame, dimensions);
  return {};
}

}  // namespace rt
