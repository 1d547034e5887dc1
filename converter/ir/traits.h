// What kind of work a node does.
#pragma once

#include <cmath>

#include "converter/ir/graph.h"

namespace rt::converter {

/// Linear, Conv or DepthwiseConv: the operators of runtime/ops/product.h.
inline bool is_product(Op op) {
  return op == Op::Linear || op == Op::Conv || op == Op::DepthwiseConv;
}

/// Whether each output element follows from the input elements at its own position.
inline bool is_element_wise(Op op) {
  return op == Op::Unary || op == Op::Binary || op == Op::Select || op == Op::Cast ||
         op == Op::Quantize || op == Op::Dequantize;
}

/// Whether the operator only rearranges the elements of its data inputs.
inline bool moves_data(Op op) {
  return op == Op::Reshape || op == Op::Transpose || op == Op::Slice || op == Op::Expand ||
         op == Op::Concat || op == Op::Pad || op == Op::Gather;
}

/// Whether an input of such an operator is data, as opposed to indices.
inline bool is_data_input(Op op, size_t input) { return op != Op::Gather || input == 0; }

/// Whether each output element is one of the data elements, chosen by position or by order. Such a
/// node gives the same result before quantization as after.
inline bool picks_elements(const Node& node) {
  const Reduction reduction = node.attributes.reduction;
  return moves_data(node.op) || ((node.op == Op::Pool || node.op == Op::Reduce) &&
                                 (reduction == Reduction::Max || reduction == Reduction::Min));
}

inline bool takes_mean(const Node& node) {
  return (node.op == Op::Pool || node.op == Op::Reduce) &&
         node.attributes.reduction == Reduction::Mean;
}

inline bool clamps(const Attributes& attributes) {
  return attributes.min != -INFINITY || attributes.max != INFINITY;
}

}  // namespace rt::converter
