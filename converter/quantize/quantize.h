#pragma once

#include <memory>

#include "converter/ir/graph.h"
#include "converter/options.h"
#include "converter/quantize/outcome.h"

namespace rt::converter {

class ImageInput;

/// Whether quantize_graph() will choose precisions, as opposed to leaving the graph as it is.
bool will_quantize(const Graph& graph, QuantizeMode mode);

/// Quantizes an optimized graph as the options say. `image` is as for open_samples().
Outcome quantize_graph(std::unique_ptr<Graph>& graph, const Options& options,
                       const ImageInput* image = nullptr);

}  // namespace rt::converter
