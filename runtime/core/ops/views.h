// The common ground of the operators that only move elements.
#pragma once

#include "kernels/drivers/copy.h"
#include "runtime/core/ops/operator.h"

namespace rt::ops {

/// The node's sizes, as a shape. It is not valid() if they are too many.
Sizes sizes_as_shape(const Signature& node);

/// A copy of `shape` elements from the start of one dense operand to the start of another, all of
/// one rank. The caller then adjusts its starts and steps.
kernels::StridedCopy block_copy(const Operand& from, const Operand& to, const Shape& shape);

}  // namespace rt::ops
