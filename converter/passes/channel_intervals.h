// Interval arithmetic over channels: the least and the greatest value that each index along the
// last axis can have, whatever the model's inputs. For uint8 the bounds hold exactly. For floats
// they hold up to rounding, and only while every value is finite.
#pragma once

#include <span>
#include <vector>

#include "converter/ir/layers.h"

namespace rt::converter {

struct Interval {
  float low = 0, high = 0;

  bool is_constant() const { return low == high && is_ordinary(low); }
};
using Intervals = std::vector<Interval>;

/// The weights of one output channel of a product, less their zero point.
std::vector<double> weight_row(const Node& product, size_t channel);

/// The input that stands for zero, which is also what a product's padding reads as.
float input_zero(const Node& product);

/// Whether a window may reach past the image.
bool is_padded(const Node& node);

/// The intervals of a node's result, which is uint8 or float, from those of its first two inputs,
/// or of a product's input and residual. They are empty for an operand that is constant or absent,
/// and may be for a product's input. Intervals repeat along an axis that has more elements than
/// they.
///
/// The node must be a product without groups or dynamic scales, or else keep its channels apart.
/// All its other inputs must be constants.
Intervals result_intervals(const Node& node, std::span<const Interval> first,
                           std::span<const Interval> second);

}  // namespace rt::converter
