// Each case turns op(Transpose(x)) into Transpose(op'(x)).
#include <algorithm>

#include "converter/ir/build.h"
#include "converter/ir/traits.h"
#include "converter/passes/match.h"
#include "converter/passes/passes.h"

namespace rt::converter {
namespace {

/// From entries for each transposed axis, `width` at a time, to entries for each axis of x.
template <class T>
std::vector<T> untransposed(const std::vector<T>& entries, const Axes& axes, size_t width = 1) {
  std::vector<T> result(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    result[axes[i / width] * width + i % width] = entries[i];
  }
  return result;
}

/// For a node all of whose inputs have the axes of its output.
Value sink_below_all(const Node& node) {
  const auto transposed = std::ranges::find_if(
      node.inputs, [](Value input) { return input.from(Op::Transpose) != nullptr; });
  if (transposed == node.inputs.end()) return {};
  const Axes& axes = transposed->producer()->attributes.axes;

  // A new transpose of another operand is a price worth paying only to stay channels-last.
  const bool leaves_channels_last = axes == Axes{0, 3, 1, 2};
  Node sunk = node;
  for (Value& input : sunk.inputs) {
    input = transpose(input, inverse(axes));
    if (input.from(Op::Transpose) != nullptr && !leaves_channels_last) return {};
  }
  if (node.op == Op::Concat) sunk.attributes.axis = axes[node.attributes.axis];
  return transpose(node.outputs[0].graph().add(sunk), axes);
}

/// Axes of x that a Reshape of its transpose turns into `count` axes of the target.
struct Group {
  Axes axes;
  int first = 0, count = 0;
};

/// Sizes of 1 in the target join the group before them. Empty if the sizes do not show the groups.
std::vector<Group> find_groups(Value x, Axes axes, const Sizes& target) {
  std::erase_if(axes, [&](int axis) { return x.size(axis) == 1; });
  std::vector<Group> groups(1);
  auto next = axes.begin();
  Size taken = 1;
  Size given = 1;
  for (int i = 0; i < static_cast<int>(target.rank()); ++i) {
    if (target[i] != 1 && taken == given) groups.push_back({.first = i});
    ++groups.back().count;
    given = given * target[i];
    for (; at_largest(taken) < at_largest(given) && next != axes.end(); ++next) {
      groups.back().axes.push_back(*next);
      taken = taken * x.size(*next);
    }
    if (at_largest(taken) == at_largest(given) && taken != given) return {};
  }
  return next == axes.end() && taken == given ? groups : std::vector<Group>();
}

/// A Reshape can go first if it only splits axes, or merges axes that are neighbours in x too.
/// Others must be brought together first, which pays only for a shuffle of channels.
Value sink_below_reshape(Value x, const Axes& axes, const Sizes& target) {
  std::vector<Group> groups = find_groups(x, axes, target);
  if (groups.empty()) return {};
  std::ranges::stable_sort(groups, {},
                           [](const Group& g) { return g.axes.empty() ? -1 : g.axes[0]; });

  Axes gathered;
  std::ranges::copy_if(axes, std::back_inserter(gathered), [&](int a) { return x.size(a) == 1; });
  const auto ones = std::ssize(gathered);
  Axes order;
  Sizes shape;
  for (const Group& group : groups) {
    gathered.insert(gathered.end(), group.axes.begin(), group.axes.end());
    for (int axis = group.first; axis < group.first + group.count; ++axis) {
      order.push_back(axis);
      shape.push_back(target[axis]);
    }
  }
  const bool shuffles = !std::is_sorted(gathered.begin() + ones, gathered.end());
  if (shuffles && inverse(order) != Axes{0, 3, 1, 2}) return {};
  return transpose(reshape(transpose(x, gathered), shape), inverse(order));
}

/// One scale for a whole tensor does not depend on the order of its elements. A rule cannot replace
/// the three outputs of a DynamicQuantize, so each user moves over by itself.
Value sink_below_measuring(const Node& user) {
  std::vector<Value> inputs = user.inputs;
  for (Value& input : inputs) {
    const Node* measuring = input.from(Op::DynamicQuantize);
    const Node* source = measuring != nullptr ? measuring->inputs[0].from(Op::Transpose) : nullptr;
    if (source == nullptr || measuring->attributes.axis != 0) continue;
    Node sunk = *measuring;
    sunk.inputs = source->inputs;
    const auto index = std::ranges::find(measuring->outputs, input) - measuring->outputs.begin();
    input = input.graph().add_node(sunk)[index];
    if (index == 0) input = with_inputs(*source, {input});
  }
  return inputs == user.inputs ? Value() : with_inputs(user, std::move(inputs));
}

}  // namespace

Value sink_transpose(const Node& node, const Sweep& /*sweep*/) {
  if (const Value moved = sink_below_measuring(node)) return moved;
  if (is_element_wise(node.op) || node.op == Op::Concat) return sink_below_all(node);
  const Node* source = node.input(0).from(Op::Transpose);
  if (source == nullptr) return {};
  const Axes& axes = source->attributes.axes;
  Node sunk = node;
  sunk.inputs[0] = source->inputs[0];
  Attributes& attributes = sunk.attributes;
  switch (node.op) {
    case Op::Reshape: return sink_below_reshape(sunk.inputs[0], axes, node.outputs[0].shape());
    case Op::Slice:
      attributes.strides = untransposed(attributes.strides, axes);
      sunk.sizes = untransposed(node.sizes, axes, 2);
      break;
    case Op::Pad: sunk.sizes = untransposed(node.sizes, axes, 2); break;
    case Op::Lookup: break;
    case Op::Expand: sunk.sizes = untransposed(node.sizes, axes); break;
    case Op::Gather:
      if (node.inputs[1].rank() != 1) return {};
      attributes.axis = axes[attributes.axis];
      break;
    case Op::Resample: attributes.axis = axes[attributes.axis]; break;
    case Op::Reduce:
      for (int& axis : attributes.axes) axis = axes[axis];
      // An index over several axes counts them in their order.
      if (attributes.reduction >= Reduction::ArgMax && !std::ranges::is_sorted(attributes.axes)) {
        return {};
      }
      std::ranges::sort(attributes.axes);
      if (attributes.axes.back() - attributes.axes.front() >= std::ssize(attributes.axes)) {
        return {};
      }
      break;
    case Op::Conv:
      // Its pixels may come in any order, and are cheaper to move once they have fewer channels.
      if (!is_pointwise_product(node) || node.inputs.size() > 2 || axes != Axes{0, 2, 1, 3} ||
          at_largest(node.outputs[0].size(-1)) >= at_largest(node.inputs[0].size(-1))) {
        return {};
      }
      break;
    case Op::Softmax:
    case Op::LayerNorm:
      if (axes.back() != std::ssize(axes) - 1) return {};
      break;
    default: return {};
  }
  return transpose(node.outputs[0].graph().add(sunk), axes);
}

}  // namespace rt::converter
