// A Conv has one input scale for a whole image. As a Linear on the rows of im2col, it can have one
// for each position, or for each block.
#pragma once

#include "converter/quantize/plan.h"

namespace rt::converter {

/// Whether the node is a Conv whose rows are the pixels of its input as they lie.
bool is_pointwise(const Node& node);

/// Whether the node is a Conv of one group, whose rows would take little memory.
bool has_patch_rows(const Node& node);

/// Whether the choice turns the node into a Linear.
inline bool is_on_patch_rows(const Node& node, Choice choice) {
  return node.op == Op::Conv && (choice.by_position || choice.precision == Precision::Blocks);
}

/// For such a Conv, adds the nodes that gather its rows, and gives the Linear on them. That has the
/// same result, and is not yet in the graph.
Node on_patch_rows(Node conv);

}  // namespace rt::converter
