// Layers that int8 is likely to harm, as far as that shows without data.
#pragma once

#include "converter/quantize/plan.h"

namespace rt::converter {

/// The products whose small results matter as much as their large ones, each with the reason. The
/// error of int8 follows the largest input, and drowns those.
Reasons find_fragile(const Graph& graph);

/// Small dynamic products whose weights are far larger for some input channels than for most. The
/// channels then differ in size or in importance, yet share one scale. It takes the worst first,
/// while they cost the model little time.
Reasons find_lopsided(const Graph& graph, const Plan& plan);

}  // namespace rt::converter
