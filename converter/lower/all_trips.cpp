#include "converter/lower/all_trips.h"

#include <algorithm>

#include "converter/limits.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/loop_scope.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {

AllTrips::AllTrips(Graph& graph, const LoopTrace& trace) : graph_(graph), trace_(trace) {
  for (const Variable& variable : trace.variables) {
    if (variable.role >= Variable::Role::Changing) varying_.insert(variable.current.id());
  }
  for (const Node* node : trace.nodes) {
    if (node->op == Op::Random ||
        std::ranges::any_of(node->inputs, [&](Value x) { return varies(x); }) ||
        std::ranges::any_of(node->sizes, [&](Size size) { return is_own(size); })) {
      for (const Value y : node->outputs) varying_.insert(y.id());
    }
  }
}

bool AllTrips::is_own(Size size) const {
  return uses_dimension_from(*graph_.algebra(), trace_.index_dimension, size);
}

Sizes AllTrips::with_trips(const Sizes& shape) const {
  std::vector<Size> sizes = {count()};
  sizes.insert(sizes.end(), shape.begin(), shape.end());
  return shape_from(sizes);
}

Value AllTrips::of(Value x, const Sizes& shape) {
  const Value all = narrow(x);
  return all ? expand(all, with_trips(shape)) : Value();
}

void AllTrips::define(Value x, Value all) {
  std::erase_if(known_, [](const auto& entry) { return !entry.second; });
  if (const Node* view = x.from(Op::Reshape)) x = view->inputs[0];
  known_[x.id()] = reshape(all, with_trips(x.shape()));
}

Value AllTrips::narrow(Value x) {
  if (!varies(x)) return unsqueeze(x, 0);
  if (const auto entry = known_.find(x.id()); entry != known_.end()) return entry->second;
  Value all;
  if (x.producer() != nullptr &&
      std::ranges::none_of(x.shape(), [&](Size s) { return is_own(s); })) {
    all = x.contents() ? from_contents(x) : compute(*x.producer());
  }
  return known_[x.id()] = all;
}

Value AllTrips::evaluate(Size size) {
  if (!is_own(size)) return size_vector(graph_, {size});
  const Nesting nesting("sizes");
  Algebra& algebra = *graph_.algebra();
  const auto of_atom = [&](const Algebra::Atom& atom) {
    if (atom.op == Arithmetic::Div) return floor_divide(evaluate(atom.a), evaluate(atom.b));
    if (atom.op == Arithmetic::Min) return minimum(evaluate(atom.a), evaluate(atom.b));
    if (atom.op == Arithmetic::Max) return maximum(evaluate(atom.a), evaluate(atom.b));
    const auto number = static_cast<size_t>(atom.a.value());
    if (number == trace_.index_dimension) return iota(graph_, count());
    const Dimension dimension = algebra.dimensions()[number];
    return size_vector(graph_, {algebra.add_dimension(dimension.name, dimension.range)});
  };
  Value sum;
  for (const auto& [monomial, coefficient] : algebra.polynomial(size)) {
    Value term = size_vector(graph_, {coefficient});
    // A copy, since new nodes may add atoms.
    for (const size_t atom : monomial) term = of_atom(Algebra::Atom(algebra.atoms()[atom])) * term;
    sum = add_optional(sum, term);
  }
  return sum;
}

Value AllTrips::from_contents(Value x) {
  Values columns;
  for (const Size size : *x.contents()) {
    if (uses_dimension_from(*graph_.algebra(), trace_.index_dimension + 1, size)) return {};
    columns.push_back(expand(evaluate(size), {count()}));
  }
  if (columns.empty()) return {};
  return cast(reshape(stack(columns, 1), with_trips(x.shape())), x.dtype());
}

/// For indices [trips, ...] into an x that does not vary.
Value AllTrips::pick(Value x, int axis, Value indices) const {
  // Counters are often int32, and that holds any position.
  if (const Node* narrowing = indices.from(Op::Cast);
      indices.dtype() == DType::Int32 && narrowing != nullptr &&
      narrowing->inputs[0] == iota(graph_, count())) {
    indices = narrowing->inputs[0];
  }
  std::vector<Size> shape(x.shape().begin(), x.shape().end());
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  const bool in_order = cast(flatten(indices), DType::Int64) == iota(graph_, x.size(axis));
  return move_axis(in_order ? reshape(x, shape_from(shape)) : gather(x, indices, axis), axis, 0);
}

/// A Slice that starts at another place in each trip, along one axis.
Value AllTrips::slice_by_index(const Node& node) {
  Value x = node.inputs[0];
  if (varies(x)) return {};
  int moving = -1;
  Value places;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size start = node.sizes[2 * static_cast<size_t>(axis)];
    const Size length = node.outputs[0].size(axis);
    if (!is_own(start)) {
      x = slice(x, axis, start, length, node.attributes.strides[axis]);
    } else if (places || length != 1 ||
               uses_dimension_from(*graph_.algebra(), trace_.index_dimension + 1, start)) {
      return {};
    } else {
      moving = axis;
      places = unsqueeze(expand(evaluate(start), {count()}), 1);
    }
  }
  return pick(x, moving, places);
}

Value AllTrips::compute(const Node& node) {
  const Value x = node.input(0);
  const bool first_alone = x && std::none_of(node.inputs.begin() + 1, node.inputs.end(),
                                             [&](Value v) { return varies(v); });
  if (node.op == Op::Slice && std::ranges::any_of(node.sizes, [&](Size s) { return is_own(s); })) {
    return slice_by_index(node);
  }
  if (node.op == Op::Gather && !varies(x)) {
    const Value indices = of(node.inputs[1]);
    return indices ? pick(x, node.attributes.axis, indices) : Value();
  }

  Node wide = node;
  size_t widened = 1;
  switch (node.op) {
    case Op::Reshape:
    case Op::Expand: wide.sizes.insert(wide.sizes.begin(), count()); break;
    case Op::Slice:
      wide.sizes.insert(wide.sizes.begin(), {0, count()});
      wide.attributes.strides.insert(wide.attributes.strides.begin(), 1);
      break;
    case Op::Transpose:
    case Op::Reduce:
      for (int& axis : wide.attributes.axes) ++axis;
      if (node.op == Op::Transpose) wide.attributes.axes.insert(wide.attributes.axes.begin(), 0);
      break;
    case Op::Concat: widened = node.inputs.size(); [[fallthrough]];
    case Op::Gather: ++wide.attributes.axis; break;
    case Op::Binary:
    case Op::Select: widened = node.inputs.size(); break;
    case Op::Cast:
    case Op::Unary:
    case Op::Quantize:
    case Op::Dequantize:
    case Op::Linear:
    case Op::Softmax:
    case Op::LayerNorm: break;
    default: return {};
  }
  if (widened == 1 && !first_alone) return {};
  const bool broadcasts = node.op == Op::Binary || node.op == Op::Select;
  for (size_t i = 0; i < widened; ++i) {
    wide.inputs[i] = broadcasts ? narrow(node.inputs[i]) : of(node.inputs[i]);
    if (!wide.inputs[i]) return {};
  }
  return graph_.add(wide);
}

}  // namespace rt::converter::lower
