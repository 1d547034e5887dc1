// A layer is a node that has constant weights. Layers are what quantization chooses a precision
// for.
#pragma once

#include <algorithm>
#include <cctype>
#include <cmath>
#include <string_view>

#include "converter/ir/traits.h"

namespace rt::converter {

/// Magnitudes from here on stand for infinity.
inline constexpr float kHuge = 1e30F;

/// Whether a number is neither NaN nor huge.
inline bool is_ordinary(float x) { return std::abs(x) < kHuge; }

/// The matrix of a product or a recurrence, or a float table of embeddings. Otherwise absent.
inline Value weights_of(const Node& node) {
  if (node.op == Op::Gather) {
    const Value table = node.inputs[0];
    const bool embeds =
        node.attributes.axis == 0 && table.rank() == 2 && table.dtype() == DType::Float32;
    return embeds ? table : Value();
  }
  const bool multiplies =
      is_product(node.op) || node.op == Op::Recurrent || node.op == Op::BlockLinear;
  return multiplies ? node.inputs[1] : Value();
}

inline bool is_layer(const Node& node) {
  const Value weights = weights_of(node);
  return weights && weights.constant() != nullptr && weights.constant()->elements() > 0;
}

/// Calls `visit(weight, output channel, input channel)` with the index of each weight of a product.
template <class Visit>
void for_each_weight(const Node& product, const Visit& visit) {
  const Value weights = product.inputs[1];
  const auto outputs = static_cast<size_t>(product.outputs[0].size(-1).value());
  const auto depth = static_cast<size_t>(weights.size(-1).value());
  const auto groups = static_cast<size_t>(product.op == Op::Linear ? 1 : weights.size(0).value());
  const size_t inputs = static_cast<size_t>(product.inputs[0].size(-1).value()) / groups;
  for (size_t n = 0; n < outputs; ++n) {
    const size_t first = n / (outputs / groups) * inputs;
    for (size_t k = 0; k < depth; k += inputs) {
      for (size_t c = 0; c < inputs; ++c) visit(n * depth + k + c, n, first + c);
    }
  }
}

/// Whether a port's name holds the word, in any letter case. The word must be in lower case.
inline bool is_named(const Port& port, std::string_view word) {
  const auto same = [](unsigned char a, char b) { return std::tolower(a) == b; };
  return !std::ranges::search(port.name, word, same).empty();
}

}  // namespace rt::converter
