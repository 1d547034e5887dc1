// Rebuilds a float product on integers. Quantization and models that arrive quantized share this.
#pragma once

#include <optional>
#include <vector>

#include "converter/lower/blocks.h"

namespace rt::converter {

/// A weight q of output channel n stands for (q - zeros[n]) * scales[n].
struct IntegerWeights {
  /// int8, in the shape of the float weights.
  Constant values;
  std::vector<float> scales;
  /// Empty where all are 0.
  std::vector<int32_t> zeros;
};

/// The integers of weights that the source model had quantized, if each channel has one scale.
std::optional<IntegerWeights> recover_weights(const Constant& weights);
/// The same for a matrix of 4 bits, whose rows may have a scale for each block.
std::optional<lower::BlockWeights> recover_blocks(const Constant& weights);

/// Stands for the output of `product`, given its input as bytes with a fixed scale.
Value static_product(const Node& product, Value bytes, Quantization quantization,
                     IntegerWeights weights);

/// The same, given the three outputs of a DynamicQuantize of its input.
Value dynamic_product(const Node& product, const std::vector<Value>& quantized,
                      IntegerWeights weights);

/// Stands for the output of a Recurrent node, which quantizes its own state in each step.
Value integer_recurrence(const Node& recurrent, IntegerWeights weights);

/// Gives the node its three entries of attribute `quantization`, and sets one.
void set_quantization(Node& product, size_t operand, Quantization quantization);

}  // namespace rt::converter
