// Computes a value of a loop's body for all trips at once, outside the loop.
#pragma once

#include <map>
#include <set>

#include "converter/lower/loop_trace.h"

namespace rt::converter::lower {

/// It recurses through the nodes of the trace, whose number of trips must be exact.
class AllTrips {
 public:
  AllTrips(Graph& graph, const LoopTrace& trace);

  Size count() const { return *trace_.most; }
  /// What x is in each trip, along a new first axis. It is absent if x depends on a variable that
  /// has not been defined, or on an operator that cannot take such an axis.
  Value of(Value x) { return of(x, x.shape()); }
  /// The same for x broadcast to a shape of its rank.
  Value of(Value x, const Sizes& shape);
  /// `all` has the elements that of(x) is to give.
  void define(Value x, Value all);

 private:
  /// As of(), but the first axis has size 1 if x is the same in all trips.
  Value narrow(Value x);
  Value compute(const Node& node);
  Value from_contents(Value x);
  Value slice_by_index(const Node& node);
  Value pick(Value x, int axis, Value indices) const;
  /// The int64 vector of a size in each trip.
  Value evaluate(Size size);
  bool is_own(Size size) const;
  bool varies(Value x) const { return x && varying_.contains(x.id()); }
  Sizes with_trips(const Sizes& shape) const;

  Graph& graph_;
  const LoopTrace& trace_;
  std::set<size_t> varying_;
  std::map<size_t, Value> known_;
};

}  // namespace rt::converter::lower
