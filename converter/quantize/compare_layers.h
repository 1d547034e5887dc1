#pragma once

#include <vector>

#include "converter/quantize/outcome.h"
#include "converter/quantize/plan.h"

namespace rt::converter {

/// Runs both graphs on the samples, and fills in the `input` and the `error` of each outcome.
/// `layers` are nodes of `floats`, one for each outcome.
void compare_layers(const Graph& floats, const Graph& quantized,
                    const std::vector<const Node*>& layers, const std::vector<Sample>& samples,
                    std::vector<LayerOutcome>& outcomes);

}  // namespace rt::converter
