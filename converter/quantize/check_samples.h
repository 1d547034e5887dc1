#pragma once

#include "converter/quantize/samples.h"

namespace rt::converter {

/// Reads the samples once, and warns if they are too few, constant or not finite.
void check_samples(const Samples& samples, const Graph& graph);

}  // namespace rt::converter
