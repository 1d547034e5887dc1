#include "converter/lower/control.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/ir/used_dimensions.h"
#include "converter/limits.h"
#include "converter/lower/selection.h"

namespace rt::converter::lower {
namespace {

Value truth_of(Value x) { return cast(reshape(x, {}), DType::Bool); }
Value own_copy(Value x) { return x.graph().add({.op = Op::Copy, .inputs = {x}}); }

/// The copy of the number keeps the zeros from being folded, and so from being stored.
Value zeros(Graph& graph, const Type& type) {
  return expand(own_copy(scalar(graph, 0, type.dtype)), type.shape);
}

/// One Loop node, with its variables and its Assign.
class Body {
 public:
  Body(Value condition, int64_t trips)
      : graph_(condition.graph()),
        condition_(own_copy(condition)),
        dimensions_(graph_.algebra()->dimensions().size()),
        assigned_{graph_.add({.op = Op::Loop,
                              .inputs = {condition_},
                              .attributes = {.trips = static_cast<int32_t>(trips)}})} {}

  /// `make` gives the value that it has before the first trip.
  Value variable(const std::function<Value()>& make) {
    return graph_.at_depth(graph_.loop_depth() - 1, [&] { return own_copy(make()); });
  }
  /// Whether a size may follow from a count in the body, and so mean nothing outside it.
  bool is_own(Size size) const {
    UsedDimensions used(*graph_.algebra());
    used.add(size);
    for (size_t i = dimensions_; i < graph_.algebra()->dimensions().size(); ++i) {
      if (used.contains(i)) return true;
    }
    return false;
  }
  /// The copy keeps the next value from being another variable, which may be overwritten first.
  void assign(Value variable, Value next) {
    assigned_.insert(assigned_.end(), {variable, own_copy(next)});
  }
  void close(Value goes_on) {
    assign(condition_, goes_on);
    end_ = graph_.add({.op = Op::Assign, .inputs = assigned_});
  }
  Value result(Value variable) const { return graph_.add({Op::Copy, {variable, end_}}); }

 private:
  Graph& graph_;
  Value condition_;
  size_t dimensions_;
  Values assigned_;
  Value end_;
};

Value pad_to(Value x, const Sizes& shape) {
  std::vector<Size> after(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) after[axis] = shape[axis] - x.size(axis);
  return x.shape() == shape ? x : pad(x, std::vector<Size>(after.size()), after, scalar_like(x, 0));
}

/// A result of one side of a branch, which is zeros where that side did not run.
struct Outcome {
  /// Padded to its bound along an axis whose size only the side knows.
  Value value;
  /// The real size of each such axis.
  std::map<int, Value> sizes;

  Value size(int axis) const {
    return sizes.contains(axis) ? sizes.at(axis) : size_scalar(value.graph(), value.size(axis));
  }
};

std::vector<Outcome> run_if(Value condition, const std::function<Values()>& side) {
  Graph& graph = condition.graph();
  Body body(condition, 1);
  const auto pass_out = [&](Value x) {
    const Value variable = body.variable([&] { return zeros(graph, x.type()); });
    body.assign(variable, x);
    return variable;
  };
  std::vector<Outcome> outcomes;
  for (const Value x : side()) {
    Outcome& outcome = outcomes.emplace_back();
    Sizes bounds = x.shape();
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!body.is_own(bounds[axis])) continue;
      outcome.sizes[axis] = pass_out(size_scalar(graph, bounds[axis]));
      bounds[axis] = range_of(bounds[axis]).max;
    }
    outcome.value = pass_out(pad_to(x, bounds));
  }
  body.close(scalar(graph, 0, DType::Bool));
  for (Outcome& outcome : outcomes) {
    outcome.value = body.result(outcome.value);
    for (auto& [axis, size] : outcome.sizes) size = body.result(size);
  }
  return outcomes;
}

Value either(Value condition, const Outcome& a, const Outcome& b) {
  if (a.value.dtype() != b.value.dtype() || a.value.rank() != b.value.rank()) {
    fail("its branches give {}{} and {}{}; export it so that they agree in type and rank",
         name_of(a.value.dtype()), to_string(a.value.shape()), name_of(b.value.dtype()),
         to_string(b.value.shape()));
  }
  Sizes room = a.value.shape();
  for (int axis = 0; axis < a.value.rank(); ++axis) {
    if (room[axis] == b.value.size(axis)) continue;
    room[axis] = std::max(range_of(room[axis]).max, range_of(b.value.size(axis)).max);
  }
  Value result = select(condition, pad_to(a.value, room), pad_to(b.value, room));
  for (int axis = 0; axis < result.rank(); ++axis) {
    const bool settled = !a.sizes.contains(axis) && !b.sizes.contains(axis);
    if (settled && a.value.size(axis) == b.value.size(axis)) continue;
    const Value count = select(condition, a.size(axis), b.size(axis));
    result = move_axis(trim(move_axis(result, axis, 0), count), 0, axis);
  }
  return result;
}

}  // namespace

Values branch(Value condition, const std::function<Values()>& if_true,
              const std::function<Values()>& if_false) {
  condition = truth_of(condition);
  if (const std::optional<double> known = uniform_value(condition)) {
    return *known != 0 ? if_true() : if_false();
  }
  const std::vector<Outcome> a = run_if(condition, if_true);
  const Value opposite = binary(BinaryFunction::Xor, condition, scalar_like(condition, 1));
  const std::vector<Outcome> b = run_if(opposite, if_false);
  if (a.size() != b.size()) fail("its branches give {} and {} values", a.size(), b.size());
  Values results;
  for (size_t i = 0; i < a.size(); ++i) results.push_back(either(condition, a[i], b[i]));
  return results;
}

Values loop(Graph& graph, Value count, Value starts, const Values& carried,
            const std::function<Trip(Value index, const Values& carried)>& body) {
  const Value yes = scalar(graph, 1, DType::Bool);
  const auto condition = [&](Value index, Value wanted) {
    wanted = wanted ? truth_of(wanted) : yes;
    if (!count) return wanted;
    return binary(BinaryFunction::And, wanted, binary(BinaryFunction::Less, index, count));
  };
  // Exporters write the greatest int64 for a loop that only its condition ends.
  Size most = graph.max_trips;
  bool counted = false;
  if (count) {
    count = cast(reshape(count, {}), DType::Int64);
    counted = count.contents() && range_of(count.contents()->front()).max < INT32_MAX;
    if (counted) most = max(count.contents()->front(), 0);
  }

  const Value zero = size_scalar(graph, 0);
  Body scope(condition(zero, starts), std::max<int64_t>(range_of(most).max, 1));
  const Value index = scope.variable([&] { return zero; });
  Values variables;
  for (const Value x : carried) variables.push_back(scope.variable([&] { return x; }));
  const Trip trip = body(index, variables);
  if (trip.carried.size() != carried.size()) {
    fail("its body takes {} values, but gives {}", carried.size(), trip.carried.size());
  }
  for (size_t i = 0; i < carried.size(); ++i) {
    const Value next = trip.carried[i];
    if (next.type() != carried[i].type()) {
      fail(
          "a value that it carries changes from {}{} to {}{}; export it with one of a fixed "
          "size, or fix the number of trips with --fix or --dim NAME=N",
          name_of(carried[i].dtype()), to_string(carried[i].shape()), name_of(next.dtype()),
          to_string(next.shape()));
    }
    scope.assign(variables[i], next);
  }
  for (const Value x : trip.collected) {
    if (std::ranges::any_of(x.shape(), [&](Size size) { return scope.is_own(size); })) {
      fail("it stacks values whose shape {} depends on data; export it with a fixed one",
           to_string(x.shape()));
    }
    const Value row = unsqueeze(x, 0);
    Type type = row.type();
    type.shape[0] = max(most, 1);
    const Value rows = variables.emplace_back(scope.variable([&] { return zeros(graph, type); }));
    scope.assign(rows, graph.add({Op::Scatter, {rows, reshape(index, {1}), row}}));
  }
  const Value following = index + 1;
  scope.assign(index, following);
  scope.close(condition(following, trip.goes_on));

  const auto holds = [](Value x) { return !x || uniform_value(x).value_or(0) != 0; };
  const bool runs_out = counted && holds(starts) && holds(trip.goes_on);
  const Value trips = runs_out ? size_scalar(graph, most) : scope.result(index);
  Values results;
  for (const Value variable : variables) {
    const Value x = scope.result(variable);
    results.push_back(results.size() < carried.size() ? x : trim(x, trips));
  }
  return results;
}

Values while_loop(const Values& carried, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body) {
  const Value starts = condition(carried);
  Values unrolled = carried;
  std::optional<double> goes_on = uniform_value(starts);
  int64_t trips = 0;
  for (; goes_on.value_or(0) != 0; ++trips) {
    Budget::spend_nodes();
    unrolled = body(unrolled);
    goes_on = uniform_value(condition(unrolled));
  }
  if (goes_on && trips <= kMostUnrolled) return unrolled;
  const Value count = goes_on ? size_scalar(starts.graph(), trips) : Value();
  return loop(starts.graph(), count, starts, carried, [&](Value /*index*/, const Values& values) {
    const Values next = body(values);
    return Trip{condition(next), next};
  });
}

}  // namespace rt::converter::lower
