#pragma once

#include <functional>
#include <memory>

#include "converter/options.h"
#include "converter/samples/samples.h"

namespace rt::converter {

/// Rescales the channels of a float graph so that the products which will be quantized lose less
/// to rounding. The nodes stay the same, and so do the results, up to float rounding. This does the
/// work of cross-layer equalization.
void balance_channels(std::unique_ptr<Graph>& graph, const Samples& samples,
                      const std::function<bool(const Node&)>& is_quantized,
                      const Progress& progress);

}  // namespace rt::converter
