#include "converter/lower/loop.h"

#include <algorithm>
#include <utility>

#include "converter/error.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/loop_scope.h"
#include "converter/lower/recurrent_loop.h"
#include "converter/lower/selection.h"
#include "converter/lower/trip_index.h"

namespace rt::converter::lower {
namespace {

using Role = Variable::Role;

/// Takes a variable through a Loop node. One that is Resized lies at the start of a tensor that
/// has room for its greatest size, with that axis first, and its size is a second variable.
class Carrier {
 public:
  /// Before the Loop node.
  explicit Carrier(const Variable& variable) : variable_(variable), stored_(variable.initial) {
    if (variable.role != Role::Resized) return;
    const Value rows = move_axis(variable.initial, variable.axis, 0);
    Sizes room = rows.shape();
    room[0] = variable.room;
    if (variable.room > ops::kMaxSize || range_of(room.elements()).max > ops::kMaxElements) {
      fail("a value that it carries may grow to {}; lower --max-trips, or the bounds of --dim",
           to_string(room));
    }
    stored_ = pad_to(rows, room);
    size_ = size_scalar(rows.graph(), rows.size(0));
  }

  /// Gives the value at the start of a trip.
  Value enter(LoopScope& scope, Value index) {
    if (variable_.role == Role::Invariant) return variable_.initial;
    if (variable_.role == Role::Counter) return variable_.after(index);
    current_ = stored_ = scope.variable([&] { return stored_; });
    if (variable_.role == Role::Resized) {
      size_ = scope.variable([&] { return size_; });
      current_ = move_axis(trim(stored_, size_), 0, variable_.axis);
    }
    return current_;
  }

  void leave(LoopScope& scope, Value next) {
    if (variable_.role == Role::Resized) {
      resize(scope, next);
    } else if (variable_.role == Role::Changing) {
      next = written_in_place(next, stored_);
      if (next.type() != stored_.type()) {
        fail(
            "a value that it carries changes from {}{} to {}{}, but may only change its size along "
            "one axis, and grow no more than in the first trip; export it with one of a fixed "
            "size, or fix the number of trips with --fix or --dim NAME=N",
            name_of(stored_.dtype()), to_string(stored_.shape()), name_of(next.dtype()),
            to_string(next.shape()));
      }
      scope.assign(stored_, next);
    }
  }

  Value result(const LoopScope& scope, Value trips) const {
    if (variable_.role == Role::Invariant) return variable_.initial;
    if (variable_.role == Role::Counter) return variable_.after(trips);
    if (variable_.role == Role::Changing) return scope.result(stored_);
    const Size first = variable_.initial.size(variable_.axis);
    const Value size =
        growth_ && trips.contents()
            ? size_scalar(trips.graph(), first + *growth_ * trips.contents()->front())
            : scope.result(size_);
    return move_axis(trim(scope.result(stored_), size), 0, variable_.axis);
  }

 private:
  /// Where a trip only appends, it writes just the new rows.
  void resize(LoopScope& scope, Value next) {
    Graph& graph = next.graph();
    const Value added = appended(next, current_, variable_.axis);
    const Value rows = move_axis(added ? added : next, variable_.axis, 0);
    const Value start = added ? size_ : size_scalar(graph, 0);
    if (added && !scope.is_own(rows.size(0))) growth_ = rows.size(0);
    scope.assign(stored_,
                 graph.add({Op::Scatter, {stored_, iota(graph, rows.size(0)) + start, rows}}));
    scope.assign(size_, start + size_scalar(graph, rows.size(0)));
  }

  const Variable& variable_;
  Value stored_, size_, current_;
  /// What each trip adds to the size, if that is the same for all.
  std::optional<Size> growth_;
};

/// Gives the variable that has a row for each trip.
Value collect(LoopScope& scope, Value x, Value index, Size most) {
  if (std::ranges::any_of(x.shape(), [&](Size size) { return scope.is_own(size); })) {
    fail("it stacks values whose shape {} may differ between trips; export it with a fixed one",
         to_string(x.shape()));
  }
  const Value row = unsqueeze(x, 0);
  Type type = row.type();
  type.shape[0] = max(most, 1);
  const Value rows = scope.variable([&] { return unstored_zeros(x.graph(), type); });
  scope.assign(rows, x.graph().add({Op::Scatter, {rows, reshape(index, {1}), row}}));
  return rows;
}

}  // namespace

Loop::Loop(Graph& graph, Value count, Value starts, const Values& carried, LoopBody body)
    : graph_(graph),
      name_(graph.origin),
      count_(count ? cast(reshape(count, {}), DType::Int64) : Value()),
      starts_(starts ? truth_of(starts) : Value()),
      body_(std::move(body)),
      trace_(trace_loop(graph, count_, starts_, carried, body_)) {
  graph_.origin = name_;
}

std::optional<Values> Loop::as_recurrent_layers() const { return recurrent_layers(trace_); }

Values Loop::at_run_time() const {
  graph_.origin = name_;
  const Size most = trace_.most.value_or(graph_.max_trips);
  const int64_t bound = std::max<int64_t>(range_of(most).max, 1);
  const Value count = trace_.exact ? size_scalar(graph_, most) : count_;
  const auto condition = [&](Value index, Value wanted) {
    if (trace_.exact) return less(index, count);
    wanted = wanted ? truth_of(wanted) : scalar(graph_, 1, DType::Bool);
    return count ? binary(BinaryFunction::And, wanted, less(index, count)) : wanted;
  };
  std::vector<Carrier> carriers(trace_.variables.begin(), trace_.variables.end());

  const Value zero = size_scalar(graph_, 0);
  LoopScope scope(condition(zero, starts_), bound);
  const Value index = scope.variable([&] { return zero; });

  const Value given =
      trace_.sizes_follow_index ? size_scalar(graph_, trip_index_from(index, bound - 1)) : index;
  Values carried;
  for (Carrier& carrier : carriers) carried.push_back(carrier.enter(scope, given));
  const Trip trip = body_(given, carried);
  graph_.origin = name_;
  if (trip.carried.size() != carried.size()) {
    fail("its body takes {} values, but gives {}", carried.size(), trip.carried.size());
  }
  for (size_t i = 0; i < carried.size(); ++i) carriers[i].leave(scope, trip.carried[i]);
  Values stacks;
  for (const Value x : trip.collected) stacks.push_back(collect(scope, x, index, most));
  const Value following = index + 1;
  scope.assign(index, following);
  scope.close(condition(following, trip.goes_on));

  const Value trips = trace_.exact ? count : scope.result(index);
  Values results;
  for (const Carrier& carrier : carriers) results.push_back(carrier.result(scope, trips));
  for (const Value rows : stacks) results.push_back(trim(scope.result(rows), trips));
  return results;
}

}  // namespace rt::converter::lower
