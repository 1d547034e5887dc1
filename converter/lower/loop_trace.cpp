#include "converter/lower/loop_trace.h"

#include <algorithm>
#include <utility>

#include "converter/error.h"
#include "converter/ir/used_dimensions.h"
#include "converter/lower/indexing.h"
#include "converter/lower/loop_scope.h"
#include "converter/lower/scatter.h"
#include "converter/lower/shapes.h"
#include "converter/lower/trip_index.h"

namespace rt::converter::lower {
namespace {

using Role = Variable::Role;

/// The range of the index, unless the loop is known to be longer or shorter. Counters stay exact
/// in float32 up to twice this, and some exporters compare them as floats.
constexpr int64_t kUsualReach = 1 << 23;
/// The algebra would tabulate each formula of a smaller range.
constexpr int64_t kLeastReach = 1 << 13;
/// Every trial of a loop tries the loops in it, so the time would be exponential in their depth.
constexpr int kMostNestedTraces = 3;
constexpr size_t kMostConditions = 16;

thread_local int open_traces = 0;

std::optional<Size> number_in(Value x) {
  if (!x || !x.contents() || x.contents()->size() != 1) return std::nullopt;
  return x.contents()->front();
}

/// Exporters write the greatest int64 for a loop that only its condition ends.
std::optional<Size> bound_in(Value count) {
  const std::optional<Size> number = number_in(count);
  if (!number || range_of(*number).max >= INT32_MAX) return std::nullopt;
  return max(*number, 0);
}

std::optional<Size> lesser(std::optional<Size> a, std::optional<Size> b) {
  return a && b ? min(*a, *b) : a ? a : b;
}

/// By how much a trip has raised a whole number, if that is fixed.
std::optional<int64_t> step_of(const Variable& variable) {
  const std::optional<Size> before = number_in(variable.current);
  const std::optional<Size> after = number_in(variable.next);
  const DType dtype = variable.initial.dtype();
  if (!before || !after || (dtype != DType::Int32 && dtype != DType::Int64)) return std::nullopt;
  const Size step = *after - *before;
  const bool small = step.known() && step != Size::kInvalid && std::abs(step.value()) < INT32_MAX;
  return small ? std::optional(step.value()) : std::nullopt;
}

/// The role that fits the last trial.
Role revised_role(Variable& variable) {
  const Value current = variable.current;
  const Value next = variable.next;
  if (next.dtype() != current.dtype() || next.rank() != current.rank()) fail("a type changes");
  Role role = variable.role;
  for (int axis = 0; axis < next.rank(); ++axis) {
    if (next.size(axis) == current.size(axis)) continue;
    if (role == Role::Resized && variable.axis != axis) fail("two sizes change");
    if (role == Role::Resized) continue;
    role = Role::Resized;
    variable.axis = axis;
    variable.step =
        std::clamp<int64_t>(range_of(next.size(axis) - current.size(axis)).max, 0, ops::kMaxSize);
  }
  if (role == Role::Resized || role == Role::Changing) return role;
  if (role == Role::Invariant && next == current) return role;
  const std::optional<int64_t> step = step_of(variable);
  if (!step || (role == Role::Counter && *step != variable.step)) return Role::Changing;
  variable.step = *step;
  return Role::Counter;
}

/// Those from the value `first` on that the results depend on.
std::vector<const Node*> nodes_behind(Values waiting, size_t first) {
  std::map<size_t, const Node*> found;
  while (!waiting.empty()) {
    const Value x = waiting.back();
    waiting.pop_back();
    if (!x || x.id() < first || x.producer() == nullptr) continue;
    const Node& node = *x.producer();
    if (!found.emplace(node.outputs[0].id(), &node).second) continue;
    waiting.insert(waiting.end(), node.inputs.begin(), node.inputs.end());
  }
  std::vector<const Node*> nodes;
  nodes.reserve(found.size());
  for (const auto& entry : found) nodes.push_back(entry.second);
  return nodes;
}

class Tracer {
 public:
  Tracer(Graph& graph, Value count, Value starts, LoopTrace& trace)
      : graph_(graph), count_(count), starts_(starts), trace_(trace), first_(graph.value_count()) {
    const std::optional<Size> bound = bound_in(count);
    reach_ = bound ? std::max(range_of(*bound).max, kLeastReach)
                   : std::max<int64_t>(graph.max_trips, kUsualReach);
    trace_.index_dimension = graph.algebra()->dimensions().size();
    index_ = new_trip_index(graph, reach_);
    ++open_traces;
  }
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { --open_traces; }

  void run(const LoopBody& body) {
    // The second size tells this node from those by which the body makes a value of a size.
    source_ = size_vector(graph_, {index_, INT64_MAX});
    const Value index = slice_at(source_, 0, 0);

    for (bool revised = true; revised;) {
      Values carried;
      for (Variable& variable : trace_.variables) {
        carried.push_back(variable.current = assumed(variable, index));
      }
      const Trip trip = body(index, carried);
      if (trip.carried.size() != carried.size()) fail("the number of values changes");

      goes_on_ = trip.goes_on ? truth_of(trip.goes_on) : Value();
      count_trips();
      revised = false;
      for (size_t i = 0; i < carried.size(); ++i) {
        trace_.variables[i].next = written_in_place(trip.carried[i], carried[i]);
        revised = revise(trace_.variables[i]) || revised;
      }
      if (!revised) finish(trip);
    }
  }

 private:
  /// The name is new, so that the dimension is.
  Size new_length(int64_t most) const {
    Algebra& algebra = *graph_.algebra();
    return algebra.add_dimension(fmt::format("length#{}", algebra.dimensions().size()), {0, most});
  }

  Value assumed(const Variable& variable, Value index) const {
    if (variable.role == Role::Invariant) return variable.initial;
    if (variable.role == Role::Counter) return variable.after(index);
    Type type = variable.initial.type();
    if (variable.role == Role::Resized) {
      type.shape[variable.axis] = new_length(variable.room);
    }
    return graph_.placeholder(type);
  }

  int64_t room_for(const Variable& variable) const {
    const int64_t trips = trace_.most ? range_of(*trace_.most).max : graph_.max_trips;
    const int64_t first =
        std::min(range_of(variable.initial.size(variable.axis)).max, ops::kMaxSize);
    return std::max<int64_t>(first + variable.step * std::max<int64_t>(trips, 1), 1);
  }

  /// Tells whether the last trial assumed too much.
  bool revise(Variable& variable) const {
    const Role role = revised_role(variable);
    const bool same = std::exchange(variable.role, role) == role;
    if (role != Role::Resized || room_for(variable) <= variable.room) return !same;
    variable.room = room_for(variable);
    return true;
  }

  /// After how many trips a comparison of a counter with a size stops holding. It is not positive
  /// if the comparison would have failed before the first.
  std::optional<Size> trips_allowed(const Node& comparison) const {
    const BinaryFunction function = comparison.attributes.binary;
    const std::optional<Size> a = number_in(comparison.inputs[0]);
    const std::optional<Size> b = number_in(comparison.inputs[1]);
    if (!a || !b || (function != BinaryFunction::Less && function != BinaryFunction::LessEqual)) {
      return std::nullopt;
    }
    const Algebra& algebra = *graph_.algebra();
    const Size margin = *b - *a + (function == BinaryFunction::LessEqual ? 1 : 0);
    const int64_t slope = algebra.polynomial(margin)[algebra.polynomial(index_).begin()->first];
    if (slope >= 0 || slope < -INT32_MAX) return std::nullopt;
    const Size first = margin - index_ * slope;
    if (uses_dimension_from(algebra, trace_.index_dimension, first)) return std::nullopt;
    return 1 + (first - slope - 1) / -slope;
  }

  /// The least of trips_allowed() for the parts of the condition. Other parts make it inexact.
  std::optional<Size> trips_allowed() {
    std::optional<Size> allowed;
    Values parts = {goes_on_};
    for (size_t i = 0; i < parts.size() && parts[i]; ++i) {
      const Value part = parts[i];
      const Node* node = part.from(Op::Binary);
      std::optional<Size> own;
      if (const std::optional<double> known = uniform_value(part)) {
        if (*known == 0) own = 1;
      } else if (parts.size() < kMostConditions &&
                 (part.from(Op::Reshape) != nullptr ||
                  (node != nullptr && node->attributes.binary == BinaryFunction::And))) {
        parts.insert(parts.end(), part.producer()->inputs.begin(), part.producer()->inputs.end());
      } else {
        if (node != nullptr) own = trips_allowed(*node);
        trace_.exact = trace_.exact && own;
      }
      allowed = lesser(allowed, own);
    }
    return allowed;
  }

  void count_trips() {
    const std::optional<Size> starts = starts_ ? number_in(starts_) : Size(1);
    const std::optional<Size> count = number_in(count_);
    trace_.exact =
        starts && (!count_ || bound_in(count_) || (count && range_of(*count).min > reach_));
    std::optional<Size> allowed = trips_allowed();
    const bool same_test = allowed && starts == is_less(0, *allowed);
    if (allowed) allowed = max(*allowed, same_test ? 0 : 1);
    trace_.most = lesser(allowed, bound_in(count_));
    if (trace_.most && range_of(*trace_.most).max > reach_) trace_.most.reset();
    trace_.exact = trace_.exact && trace_.most;
    if (trace_.exact && !same_test) trace_.most = *trace_.most * *starts;
  }

  void finish(const Trip& trip) {
    trace_.collected = trip.collected;
    Values results = trip.carried;
    results.insert(results.end(), trip.collected.begin(), trip.collected.end());
    results.push_back(goes_on_);
    UsedDimensions used(*graph_.algebra());
    for (const Node* node : nodes_behind(results, first_)) {
      if (node == source_.producer()) continue;
      for (const Size size : node->sizes) used.add(size);
    }
    trace_.sizes_follow_index = used.contains(trace_.index_dimension);
    for (Variable& variable : trace_.variables) {
      results.push_back(variable.next);
      if (variable.role != Role::Resized) continue;
      const int64_t longest = range_of(variable.next.size(variable.axis)).max;
      if (longest > variable.room + variable.step) fail("a size grows ever faster");
      const int64_t first = range_of(variable.initial.size(variable.axis)).max;
      variable.room = std::min(room_for(variable), std::max({first, longest, int64_t{1}}));
    }
    trace_.nodes = nodes_behind(results, first_);
  }

  Graph& graph_;
  Value count_, starts_, goes_on_, source_;
  LoopTrace& trace_;
  size_t first_;
  int64_t reach_ = 0;
  Size index_;
};

/// Gives x for min(x, limit), and any other size as it is.
Size without_limit(const Algebra& algebra, Size size, Size limit) {
  for (const auto& [monomial, coefficient] : algebra.polynomial(size)) {
    if (monomial.size() != 1) continue;
    const Algebra::Atom atom = algebra.atoms()[monomial[0]];
    const Size x = atom.a == limit ? atom.b : atom.a;
    if (atom.op == Arithmetic::Min && min(x, limit) == size) return x;
  }
  return size;
}

}  // namespace

Value Variable::after(Value trips) const {
  return initial + cast(trips * size_scalar(trips.graph(), step), initial.dtype());
}

LoopTrace trace_loop(Graph& graph, Value count, Value starts, const Values& carried,
                     const LoopBody& body) {
  LoopTrace untraced = {.most = bound_in(count)};
  LoopTrace trace;
  for (const Value x : carried) {
    untraced.variables.push_back({x, Role::Changing});
    trace.variables.push_back({x});
  }
  if (open_traces == kMostNestedTraces) return untraced;

  const size_t states = graph.states.size();
  Tracer tracer(graph, count, starts, trace);
  LoopScope scope(scalar(graph, 0, DType::Bool), 1);
  try {
    tracer.run(body);
  } catch (const Error&) {
    // The body may still unroll. If not, lowering it for good gives the message.
    trace = std::move(untraced);
  }
  scope.abandon();
  graph.states.resize(states);
  return trace;
}

Value written_in_place(Value next, Value current) {
  const Node* join = next.from(Op::Concat);
  if (join == nullptr || join->inputs.size() != 3 || join->attributes.axis != 0) return next;
  const auto is_part = [&](Value x) {
    return x.from(Op::Slice) != nullptr && x.producer()->inputs[0] == current;
  };
  const Value before = join->inputs[0];
  const Value rows = join->inputs[1];
  const Value after = join->inputs[2];
  if (!is_part(before) || !is_part(after)) return next;
  const Size size = current.size(0);
  const Size place = without_limit(*next.graph().algebra(), before.size(0), size);
  const Size end = place + rows.size(0);
  if (!may_be_at_most(end, size) || before != slice(current, 0, 0, before.size(0)) ||
      (after != slice(current, 0, end, size - end) &&
       after != slice_between(current, 0, end, size))) {
    return next;
  }
  Graph& graph = next.graph();
  return index_put(current, {iota(graph, rows.size(0)) + size_scalar(graph, place)}, rows);
}

Value appended(Value next, Value current, int axis) {
  Values parts;
  while (next != current) {
    const Node* join = next.from(Op::Concat);
    if (join == nullptr || join->attributes.axis != axis) return {};
    parts.insert(parts.begin(), join->inputs.begin() + 1, join->inputs.end());
    next = join->inputs[0];
  }
  return parts.empty() ? Value() : concat(parts, axis);
}

}  // namespace rt::converter::lower
