// Finds the step of an LSTM, a GRU or a plain recurrent layer in the body of a loop.
//
// A value is read as a matrix with a row for each of the B sequences, so that reshapes make no
// difference.
#pragma once

#include "converter/lower/all_trips.h"
#include "converter/lower/recurrent.h"

namespace rt::converter::lower {

Value without_reshape(Value x);

/// The sequences for which a step counts.
struct Mask {
  /// Bool, with one element for each sequence or one for all.
  Value flags;
  bool inverted = false;
  friend bool operator==(const Mask&, const Mask&) = default;
};

/// A choice between `taken`, where the mask holds, and `other`, which is zeros if it is absent.
struct Blend {
  Mask mask;
  Value taken, other;
};
/// Matches a Select, or products with a mask, of which `taken` is one side.
std::optional<Blend> match_blend(Value y, Value taken, Size batch);

struct CellMatch {
  /// The input's part of each gate: [T, B, G·H].
  Value projected;
  RecurrentLayer layer;
  /// The new hidden state, before any mask.
  Value fresh;
  /// Without flags, every step counts.
  Mask mask;
  /// Only an LSTM has one.
  const Variable* memory = nullptr;
};
/// The cell whose hidden state is this variable, if `trips` has all of its inputs.
std::optional<CellMatch> match_cell(const LoopTrace& trace, const Variable& hidden,
                                    AllTrips& trips);

}  // namespace rt::converter::lower
