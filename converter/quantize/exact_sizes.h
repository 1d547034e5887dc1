#pragma once

#include "converter/quantize/plan.h"

namespace rt::converter {

/// Takes out the layers whose results are rounded to a size, as predicted durations are to a number
/// of frames. Their slightest error now and then shifts a whole output, which a few samples cannot
/// show. If they do most of the model's work, they stay in, and the measurement decides.
void keep_sizes_exact(const Graph& graph, Plan& plan, Reasons& left_out);

}  // namespace rt::converter
