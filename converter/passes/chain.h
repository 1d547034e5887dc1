#pragma once

#include <functional>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// Element-wise nodes that together compute a function of one tensor, with no other operands than
/// single numbers. Such a function can be told by its values, or tabulated.
struct ElementwiseChain {
  Value source;
  /// In the order in which they run; the last gives the result.
  std::vector<const Node*> nodes;

  /// The function of each element of a vector.
  Constant operator()(const Constant& points) const;
};

/// Walks back from `result` and shows `accept` ever longer chains that end there, until it takes
/// one. Tells whether it did.
bool find_chain(Value result, const std::function<bool(const ElementwiseChain&)>& accept);

}  // namespace rt::converter
