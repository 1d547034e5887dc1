#include "converter/lower/control.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/limits.h"
#include "converter/lower/loop.h"
#include "converter/lower/loop_scope.h"
#include "converter/lower/selection.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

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
  LoopScope body(condition, 1);
  const auto pass_out = [&](Value x) {
    const Value variable = body.variable([&] { return unstored_zeros(graph, x.type()); });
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
    fail("its branches give {}{} and {}{}, which differ in type or rank; {}",
         name_of(a.value.dtype()), to_string(a.value.shape()), name_of(b.value.dtype()),
         to_string(b.value.shape()),
         condition.contents() ? "it chooses by a size, so fix or narrow that with --dim"
                              : "export it so that they agree");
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

Values loop(Graph& graph, Value count, Value starts, const Values& carried, const LoopBody& body) {
  const Loop whole(graph, count, starts, carried, body);
  std::optional<Values> results = whole.as_recurrent_layers();
  return results ? *results : whole.at_run_time();
}

Values scan_rows(const Values& states, const Values& scanned,
                 const std::function<Values(const Values&)>& body) {
  if (scanned.empty()) fail("it has nothing to scan");
  Graph& graph = scanned[0].graph();
  const Size count = scanned[0].size(0);
  Values tensors;
  for (const Value x : scanned) {
    if (!may_equal(x.size(0), count)) fail("the inputs that it scans differ in length");
    // This lets a run check the lengths that only it knows.
    Sizes shape = x.shape();
    shape[0] = count;
    tensors.push_back(reshape(x, shape));
  }
  const LoopBody trip = [&](Value index, const Values& carried) {
    Values arguments = carried;
    for (const Value x : tensors) {
      arguments.push_back(index.constant() != nullptr ? slice_at(x, 0, index.contents()->front())
                                                      : gather(x, index, 0));
    }
    const Values results = body(arguments);
    if (results.size() < states.size()) {
      fail("its body takes {} states, but gives {} values", states.size(), results.size());
    }
    const auto middle = results.begin() + std::ssize(states);
    return Trip{{}, {results.begin(), middle}, {middle, results.end()}};
  };
  const Loop whole(graph, size_scalar(graph, count), {}, states, trip);
  if (std::optional<Values> results = whole.as_recurrent_layers()) return *results;
  if (!count.known() || count == 0 || count.value() > kMostUnrolled) return whole.at_run_time();

  Values results = states;
  std::vector<Values> stacks;
  for (int64_t index = 0; index < count.value(); ++index) {
    const Trip taken = trip(size_scalar(graph, index), results);
    results = taken.carried;
    stacks.resize(taken.collected.size());
    for (size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(taken.collected[i]);
  }
  for (const Values& parts : stacks) results.push_back(stack(parts, 0));
  return results;
}

Values while_loop(const Values& carried, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body) {
  const Value starts = condition(carried);
  std::optional<double> goes_on = uniform_value(starts);
  if (goes_on == 0) return carried;
  const LoopBody trip = [&](Value /*index*/, const Values& values) {
    const Values next = body(values);
    return Trip{condition(next), next};
  };
  const Loop whole(starts.graph(), {}, starts, carried, trip);
  if (std::optional<Values> results = whole.as_recurrent_layers()) return *results;
  if (const std::optional<Size> count = whole.trips();
      count && range_of(*count).max > kMostUnrolled) {
    return whole.at_run_time();
  }

  Values unrolled = carried;
  int64_t trips = 0;
  for (; goes_on.value_or(0) != 0; ++trips) {
    Budget::spend_nodes();
    unrolled = body(unrolled);
    goes_on = uniform_value(condition(unrolled));
  }
  if (!goes_on) return whole.at_run_time();
  if (trips <= kMostUnrolled) return unrolled;
  return loop(starts.graph(), size_scalar(starts.graph(), trips), starts, carried, trip);
}

}  // namespace rt::converter::lower
