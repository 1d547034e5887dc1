// What kind of work a node does.
#pragma once

#include <cmath>

#include "converter/ir/graph.h"
#include "runtime/core/ops/rows.h"

namespace rt::converter {

inline bool is_product(Op op) { return ops::row_of(op).trait == ops::kProduct; }
inline bool is_element_wise(Op op) { return ops::row_of(op).trait == ops::kElementWise; }
inline bool moves_data(Op op) { return ops::row_of(op).trait == ops::kMovesData; }

/// Whether an input of an operator that moves data is data, as opposed to indices.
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
