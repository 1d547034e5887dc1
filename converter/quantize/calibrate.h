#pragma once

#include <map>

#include "converter/options.h"
#include "converter/quantize/samples.h"

namespace rt::converter {

/// How to quantize float values of one graph, by their ids.
using Ranges = std::map<size_t, Quantization>;

/// Runs the samples, and picks a range for each float input and each node's first output.
Ranges calibrate(const Graph& graph, const Samples& samples, const Progress& progress);

}  // namespace rt::converter
