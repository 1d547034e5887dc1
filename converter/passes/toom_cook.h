// Rewrites float convolutions along a line into the Toom-Cook form of runtime/core/ops/conv.h.
#pragma once

#include <memory>

#include "converter/ir/graph.h"

namespace rt::converter {

/// A tile of `points` inputs gives `outputs` outputs of a filter of reach() taps. A longer filter
/// is cut into segments that start `outputs` taps apart, and so share their transformed inputs.
struct ToomCookForm {
  int points = 0, outputs = 0;

  int reach() const { return points - outputs + 1; }
  /// For a filter of this many taps, or 0 if the form cannot take it.
  int64_t segments(int64_t taps) const;
};

/// Whether the node is a float Conv with constant weights, whose window the form allows.
bool has_toom_cook_form(const Node& node);

/// The weights of such a node in a form that can take them.
Constant toom_cook_weights(const Node& conv, ToomCookForm form);

/// Stands for the node's result, given those weights. It takes in a leaky ReLU before the node, and
/// a positive factor before that.
Value in_toom_cook_form(const Node& conv, ToomCookForm form,
                        std::shared_ptr<const Constant> weights);

}  // namespace rt::converter
