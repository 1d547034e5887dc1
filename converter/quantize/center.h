#pragma once

#include <functional>
#include <memory>

#include "converter/options.h"
#include "converter/samples/samples.h"

namespace rt::converter {

/// Moves the mean of each channel out of a norm, and into the biases of the linear layers that read
/// it. A channel that is always far from zero then no longer widens the step of all the others.
/// Unlike a factor, a mean can also pass into a residual sum, as it must in BERT.
void center_norms(std::unique_ptr<Graph>& graph, const Samples& samples,
                  const std::function<bool(const Node&)>& is_quantized, const Progress& progress);

}  // namespace rt::converter
