// Layers that int8 would give an error and nothing in return.
#pragma once

#include "converter/quantize/plan.h"

namespace rt::converter {

/// The small layers of the plan that gain no time, each with the reason. None is taken from the
/// middle of a chain of byte tensors.
Reasons find_no_faster(const Graph& graph, const Plan& plan, const Ranges& ranges);

}  // namespace rt::converter
