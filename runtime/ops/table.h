// The operators in this build, and the checks that apply to all of them.
#pragma once

#include "runtime/ops/operator.h"

namespace rt::ops {

/// Null if this build lacks the operator.
const Operator* find_operator(schema::Op op);

/// Whether this build has the functions that a product can apply to its result.
bool has_unary_functions();

/// Whether a Cast only renames the type. A build may have those alone, as "BitCast": the others
/// need double arithmetic, which a microcontroller does in software.
bool keeps_bits(DType from, DType to);

/// Checks a shape against kMaxRank, kMaxSize and kMaxElements.
Status check_limits(const Sizes& shape);

/// Runs an operator's shape rule between the checks that operator.h promises.
Status infer(const Operator& op, Signature& node);

}  // namespace rt::ops
