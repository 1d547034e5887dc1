// Tells an input in the wrong units from one that is merely unusual. Ranges that were fixed by
// calibration would clip the first kind, and leave results that look sound and mean nothing.
#pragma once

#include "rt/status.h"
#include "runtime/core/ops/operator.h"

namespace rt {

/// Fails if the elements of a float input lie far outside its calibrated range, which it must have.
/// docs/embedding.md states the rule.
Status check_input_range(const schema::Port& port, const ops::Operand& input);

}  // namespace rt
