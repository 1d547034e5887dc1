#pragma once

#include "runtime/core/ops/operator.h"

namespace rt {

/// CPUs disagree about the sign and payload of a NaN that they compute, so outputs get one pattern.
void settle_nans(const ops::Operand& output);

}  // namespace rt
