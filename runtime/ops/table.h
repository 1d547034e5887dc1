// The operators in this build, and the checks that apply to all of them.
#pragma once

#include "runtime/ops/operator.h"

namespace rt::ops {

/// Null if this build lacks the operator.
const Operator* find_operator(schema::Op op);

/// Checks a shape against kMaxRank, kMaxSize and kMaxElements.
Status check_limits(const Sizes& shape);

/// Runs an operator's shape rule between the checks that operator.h promises.
Status infer(const Operator& op, Signature& node);

}  // namespace rt::ops
