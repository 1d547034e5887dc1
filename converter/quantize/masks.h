// A mask hides elements behind infinity, or behind a huge number that stands in for it. No 256
// steps can span that and still tell the other elements apart.
#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// Magnitudes from here on stand for infinity.
inline constexpr float kHuge = 1e30F;

/// Whether a number is neither NaN nor huge.
inline bool is_ordinary(float x) { return std::abs(x) < kHuge; }

/// For each value, by id, whether a mask can show in it. Such a tensor must stay float.
std::vector<bool> find_masked(const Graph& graph);

/// Clamps to ±`limit` each masked tensor that is the input of a product, if `is_quantized` says
/// that the product will read it as bytes.
void bound_masks(std::unique_ptr<Graph>& graph, float limit,
                 const std::function<bool(const Node&)>& is_quantized);

}  // namespace rt::converter
