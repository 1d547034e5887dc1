#include "converter/lower/loop_scope.h"

#include "converter/ir/used_dimensions.h"

namespace rt::converter::lower {
namespace {

Value own_copy(Value x) { return x.graph().add({.op = Op::Copy, .inputs = {x}}); }

}  // namespace

Value truth_of(Value x) { return cast(reshape(x, {}), DType::Bool); }

Value unstored_zeros(Graph& graph, const Type& type) {
  return expand(own_copy(scalar(graph, 0, type.dtype)), type.shape);
}

Value pad_to(Value x, const Sizes& shape) {
  if (x.shape() == shape) return x;
  std::vector<Size> after(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) after[axis] = shape[axis] - x.size(axis);
  return pad(x, std::vector<Size>(after.size()), after, unstored_zeros(x.graph(), {x.dtype(), {}}));
}

bool uses_dimension_from(const Algebra& algebra, size_t first, Size size) {
  if (size.known()) return false;
  UsedDimensions used(algebra);
  used.add(size);
  for (size_t i = first; i < algebra.dimensions().size(); ++i) {
    if (used.contains(i)) return true;
  }
  return false;
}

LoopScope::LoopScope(Value condition, int64_t trips)
    : graph_(condition.graph()),
      condition_(own_copy(condition)),

      depth_(graph_.loop_depth()),
      dimensions_(graph_.algebra()->dimensions().size()),
      assigned_{graph_.add({.op = Op::Loop,
                            .inputs = {condition_},
                            .attributes = {.trips = static_cast<int32_t>(trips)}})} {}

Value LoopScope::variable(const std::function<Value()>& make) {
  return graph_.at_depth(depth_, [&] { return own_copy(make()); });
}

// The copy keeps the next value from being another variable, which may be overwritten first.
void LoopScope::assign(Value variable, Value next) {
  assigned_.insert(assigned_.end(), {variable, own_copy(next)});
}

void LoopScope::close(Value goes_on) {
  assign(condition_, goes_on);
  end_ = graph_.add({.op = Op::Assign, .inputs = assigned_});
}

void LoopScope::abandon() {
  // After an error in at_depth(), this makes new nodes go to the end again.
  graph_.at_depth(graph_.loop_depth(), [] { return Value(); });
  while (graph_.loop_depth() > depth_) graph_.add({.op = Op::Assign, .inputs = {assigned_[0]}});
}

}  // namespace rt::converter::lower
