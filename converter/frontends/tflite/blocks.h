// Weights with a scale for each block. Other tensors of their subgraph hold the scales and the zero
// points.
#pragma once

#include <optional>

#include "converter/frontends/tflite/model.h"
#include "converter/lower/blocks.h"

namespace rt::converter::tflite {

/// The real numbers, which keep their steps.
Value dequantize_blocks(Graph& graph, const Model& model, const Subgraph& subgraph,
                        const Tensor& tensor);

/// Empty unless the tensor is a matrix that a BlockLinear can hold.
std::optional<lower::BlockWeights> block_weights(const Model& model, const Subgraph& subgraph,
                                                 const Tensor& tensor);

}  // namespace rt::converter::tflite
