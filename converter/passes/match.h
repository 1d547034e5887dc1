// Small pieces for recognising patterns.
#pragma once

#include <optional>

#include "converter/ir/build.h"

namespace rt::converter {

/// How far a pattern looks back through nodes that only move data. A longer chain would cost the
/// stack, and time in the square of its length.
inline constexpr int kMaxMoves = 32;

/// The producer, if it is a plain float Binary of this function.
const Node* from_binary(Value value, BinaryFunction function);
/// The operand of a Reshape, or else the value itself.
Value unreshaped(Value value);
/// The operand, if the producer is a plain Unary of this function.
Value under_unary(Value value, UnaryFunction function);
/// The operand, if the producer reduces just its last axis in this way.
Value under_row_reduction(Value value, Reduction reduction);

/// Whether the node is a Linear, or a 1×1 Conv with no stride and no padding, all in float.
bool is_pointwise_product(const Node& node);

struct WithNumber {
  Value x;
  double number = 0;
};
/// Matches x + c and c + x, for a constant c that has one value and does not widen x.
std::optional<WithNumber> match_offset(Value value);
/// Matches x * c, c * x and x / c in the same way, and gives the factor.
std::optional<WithNumber> match_factor(Value value);

/// As a vector [count], if `operand` is a constant that varies only along an axis of `shape` whose
/// size is `count` and whose elements are neighbours in memory. Otherwise absent.
Value per_channel(Value operand, const Sizes& shape, Size count);

}  // namespace rt::converter
