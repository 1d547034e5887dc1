// Branches and loops, for every front end. What is known at conversion is decided or unrolled
// there, a loop over a recurrent cell becomes Recurrent, and the rest becomes the runtime's Loop.
//
// The callbacks lower a body into the graph. A value that they compute may leave it only as one of
// their results. A loop calls its body several times, and drops what some of those calls add.
#pragma once

#include <functional>
#include <vector>

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// A longer loop is left to the runtime, since each trip would add its own nodes to the file.
inline constexpr int64_t kMostUnrolled = 4096;

using Values = std::vector<Value>;

/// Only one side runs. Their results may differ in size, but not in type or rank.
Values branch(Value condition, const std::function<Values()>& if_true,
              const std::function<Values()>& if_false);

struct Trip {
  /// Whether there is another. Absent means yes.
  Value goes_on;
  /// For the next trip, of the types that this one got. Each may change its size along one axis.
  Values carried;
  /// Stacked along a new first axis.
  Values collected;
};
/// The index is an int64 of rank 0 that counts the trips from 0.
using LoopBody = std::function<Trip(Value index, const Values& carried)>;

/// A loop that is not unrolled, of at most `count` trips, and of none unless it `starts`. Either
/// may be absent. Gives the values that are carried out of the last trip, and then those collected.
Values loop(Graph& graph, Value count, Value starts, const Values& carried, const LoopBody& body);

/// Takes a trip for each row of the `scanned` tensors, of which there must be one or more. The body
/// is given the states and then the rows, and gives the next states and then values to stack. The
/// results are in that order too.
Values scan_rows(const Values& states, const Values& scanned,
                 const std::function<Values(const Values&)>& body);

/// Replaces the values by what `body` makes of them, while they meet the condition.
Values while_loop(const Values& carried, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body);

}  // namespace rt::converter::lower
