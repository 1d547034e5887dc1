// BlockLinear and Embedding, which runtime/core/ops/blocks.h defines.
#pragma once

#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter::lower {

struct BlockWeights {
  /// int8 [N, K]
  Constant values;
  int bits = 8;
  int block = 0;
  /// [N][blocks]
  std::vector<float> scales;
  /// As the scales, or empty.
  std::vector<int8_t> zeros;
};

/// Weights that are constants of a graph, for any number of nodes to share.
class BlockMatrix {
 public:
  BlockMatrix(Graph& graph, BlockWeights weights);

  /// A BlockLinear with the input, bias, residual and activation of `product`.
  Value linear(Node product, bool quantize_input = true) const;
  Value rows(Value indices) const;

 private:
  Attributes attributes_;
  Value values_, scales_, zeros_;
};

}  // namespace rt::converter::lower
