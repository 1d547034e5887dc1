// Nodes that read or give complex tensors, whose values have a last axis for the two parts.
#pragma once

#include "converter/frontends/pt2/operators.h"
#include "converter/lower/complex.h"

namespace rt::converter::pt2 {

/// Lowers any node. One with complex numbers gets a lowering that knows them, or else the
/// operator's own for each part, if it is linear. Any other is refused.
Values lower_call(const Operator& op, const Call& call);

/// A tensor or a number, complex or not, in floats.
lower::Complex complex_operand(const Call& call, Key key);

/// Their lowerings take both real and complex tensors.
Operators complex_operators();
Operators signal_operators();

}  // namespace rt::converter::pt2
