#pragma once

#include <memory>

#include "converter/images/options.h"
#include "converter/ir/graph.h"
#include "converter/options.h"
#include "converter/quantize/outcome.h"

namespace rt::converter {

/// What `auto` allows without --max-error.
inline constexpr double kDefaultMaxError = 0.04;

/// Quantizes an optimized graph as the options say.
Outcome quantize_graph(std::unique_ptr<Graph>& graph, const Options& options,
                       const ImageOptions& images = {});

}  // namespace rt::converter
