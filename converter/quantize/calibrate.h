#pragma once

#include <map>

#include "converter/options.h"
#include "converter/samples/samples.h"
#include "converter/targets/target.h"

namespace rt::converter {

/// How to quantize float values of one graph, by their ids.
using Ranges = std::map<size_t, Quantization>;

/// Runs the samples, and picks a range for each float input and each node's first output.
/// Given a target, it leaves out the inputs of linear layers that had better be quantized
/// dynamically there.
Ranges calibrate(const Graph& graph, const Samples& samples, const Progress& progress,
                 const Target* target = nullptr);

}  // namespace rt::converter
