// A file states its shapes with every dimension at its maximum, and they must fit one another there
// too. So the bound of a computed size follows from the shapes that it meets: the length of a mask
// from the axis that it masks, or the k of a TopK from the axis that it ranks.
#pragma once

#include <functional>
#include <memory>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter {

/// Calls `import` until the bounds of the computed sizes fit, which is once if there are none.
std::unique_ptr<Graph> import_with_bounds(const InputOptions& options,
                                          const std::function<std::unique_ptr<Graph>()>& import);

}  // namespace rt::converter
