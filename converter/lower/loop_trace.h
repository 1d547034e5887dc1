// What a loop does, as one trip of its body shows it.
//
// Exporters carry weights, sizes and counters through a loop as if any trip could change them. So
// the body is first lowered on trial, with the index of the trip as a dimension, and with the
// assumption that nothing changes. Each trial withdraws what it disproves, until one confirms the
// rest. No result of the graph depends on what varies in a trial.
#pragma once

#include <optional>

#include "converter/lower/control.h"

namespace rt::converter::lower {

/// A value that a loop carries.
struct Variable {
  enum class Role {
    Invariant,
    /// One whole number, to which each trip adds `step`.
    Counter,
    Changing,
    /// Its size along `axis` changes too. A trip adds at most `step`, and it stays within `room`.
    Resized,
  };

  Value initial;
  Role role = Role::Invariant;
  int64_t step = 0;
  int axis = 0;
  int64_t room = 0;
  /// Before and after the trip that was traced.
  Value current, next;

  /// The value of a counter after so many trips.
  Value after(Value trips) const;
};

struct LoopTrace {
  std::vector<Variable> variables;
  /// A bound on the number of trips, if the loop has one of its own.
  std::optional<Size> most;
  /// Whether it always takes that many.
  bool exact = false;
  /// Whether the body needs the index of the trip as a size, as a slice up to it does.
  bool sizes_follow_index = false;

  Values collected;
  /// The nodes of the trip that its results depend on, each after its inputs.
  std::vector<const Node*> nodes;
  /// The number of the dimension that stands for the index. Those after it are the body's own.
  size_t index_dimension = 0;
};

/// The arguments are those of loop(). If the trials fail, all variables count as Changing, and the
/// trace has no nodes.
LoopTrace trace_loop(Graph& graph, Value count, Value starts, const Values& carried,
                     const LoopBody& body);

/// `next` as a Scatter, if it joins new rows with the slices of `current` before and after them.
/// That is how TensorFlow writes to a list, and it would copy the whole list in each trip.
Value written_in_place(Value next, Value current);

/// What `next` has appended to `current` along the axis. Absent if it has done anything else.
Value appended(Value next, Value current, int axis);

}  // namespace rt::converter::lower
