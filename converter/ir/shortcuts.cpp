#include "converter/ir/shortcuts.h"

#include <algorithm>

#include "converter/ir/build.h"
#include "converter/ir/traits.h"

namespace rt::converter {
namespace {

/// The sizes other than 1.
Sizes squeezed(const Sizes& shape) {
  Sizes kept;
  for (const Size size : shape) {
    if (size != 1) kept.push_back(size);
  }
  return kept;
}

Value shorten_transpose(const Node& node, const Type& output) {
  const Value x = node.inputs[0];
  const Axes& axes = node.attributes.axes;
  if (const Node* inner = x.from(Op::Transpose)) {
    Axes composed;
    for (const int axis : axes) composed.push_back(inner->attributes.axes[axis]);
    return transpose(inner->inputs[0], composed);
  }
  Axes real;
  std::ranges::copy_if(axes, std::back_inserter(real), [&](int axis) { return x.size(axis) != 1; });
  return std::ranges::is_sorted(real) ? reshape(x, output.shape) : Value();
}

Value shorten_binary(const Node& node, const Type& output) {
  const BinaryFunction function = node.attributes.binary;
  if (clamps(node.attributes) || !node.attributes.quantization.empty()) return {};
  for (size_t i = 0; i < 2; ++i) {
    const Value x = node.inputs[i];
    const std::optional<double> other = uniform_value(node.inputs[1 - i]);
    if (x.type() != output || !other) continue;
    const bool scales =
        function == BinaryFunction::Mul ||
        (i == 0 && (function == BinaryFunction::Div || function == BinaryFunction::Pow));
    if (scales && other == 1) return x;
    if (function == BinaryFunction::Pow && i == 0 && other == 2) return x * x;
    // Adding 0 to a float would change the sign of a zero.
    if (function == BinaryFunction::Add && other == 0 && !is_float(x.dtype())) return x;
  }
  return {};
}

/// Between int8 and uint8 a cast keeps the bits, so the cast back undoes it.
Value shorten_cast(Value x, DType dtype) {
  const Node* inner = x.from(Op::Cast);
  const auto is_byte = [](DType type) { return type == DType::Int8 || type == DType::UInt8; };
  const bool undoes =
      inner != nullptr && inner->inputs[0].dtype() == dtype && is_byte(dtype) && is_byte(x.dtype());
  return undoes ? inner->inputs[0] : Value();
}

Value shorten_lookup(Graph& graph, const Node& node) {
  const Value table = node.inputs[1];
  if (const Node* inner = node.inputs[0].from(Op::Lookup)) {
    const Value both = graph.add({.op = Op::Lookup, .inputs = {inner->inputs[1], table}});
    return graph.add({.op = Op::Lookup, .inputs = {inner->inputs[0], both}, .name = inner->name});
  }
  const auto same = [next = 0](uint8_t entry) mutable { return entry == next++; };
  const bool identity =
      table.constant() != nullptr && std::ranges::all_of(table.constant()->as<uint8_t>(), same);
  return identity ? node.inputs[0] : Value();
}

/// Element-wise operators broadcast by themselves, and have less to do before an Expand than after.
Value expand_later(Graph& graph, const Node& node, const Type& output) {
  Node narrow = node;
  for (Value& input : narrow.inputs) {
    while (const Node* expansion = input.from(Op::Expand)) input = expansion->inputs[0];
  }
  return narrow.inputs == node.inputs ? Value() : expand(graph.add(narrow), output.shape);
}

}  // namespace

Value shortcut(Graph& graph, const Node& node, const Type& output) {
  if (is_element_wise(node.op)) {
    if (const Value expanded = expand_later(graph, node, output)) return expanded;
  }
  const Value x = node.input(0);
  const bool unchanged = x && x.type() == output;
  switch (node.op) {
    case Op::Reshape:
      if (unchanged) return x;
      if (const Node* inner = x.from(Op::Reshape)) return reshape(inner->inputs[0], output.shape);
      return {};
    case Op::Transpose: return shorten_transpose(node, output);
    case Op::Slice:
      return unchanged && std::ranges::all_of(node.attributes.strides, [](int s) { return s == 1; })
                 ? x
                 : Value();
    case Op::Expand:
      return squeezed(x.shape()) == squeezed(output.shape) ? reshape(x, output.shape) : Value();
    case Op::Pad: return unchanged ? x : Value();
    case Op::Cast: return unchanged ? x : shorten_cast(x, output.dtype);
    case Op::Lookup: return shorten_lookup(graph, node);
    case Op::Concat: {
      Node filled = node;
      std::erase_if(filled.inputs, [&](Value v) { return v.size(node.attributes.axis) == 0; });
      if (filled.inputs.size() <= 1) return filled.inputs.empty() ? x : filled.inputs[0];
      return filled.inputs.size() < node.inputs.size() ? graph.add(filled) : Value();
    }
    case Op::Unary:
      return node.attributes.unary == UnaryFunction::Identity && !clamps(node.attributes) ? x
                                                                                          : Value();
    case Op::Binary: return shorten_binary(node, output);
    case Op::Select:
      if (const std::optional<double> condition = uniform_value(x)) {
        return expand(node.inputs[condition != 0 ? 1 : 2], output.shape);
      }
      return {};
    default: return {};
  }
}

}  // namespace rt::converter
