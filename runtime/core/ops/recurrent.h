// Recurrent: one direction of a layer with G gates of width H, over T steps of B sequences.
//
// For gate g, let x(g) be its part of the projected input, and r(g, v) = weights[g]·v + bias[g].
// With h the hidden state and c the memory, and every argument of a gate's function clamped to the
// attributes min and max, one step of each `cell` is:
//   Tanh, Relu     h = function(x(0) + r(0, h))
//   Lstm           i = σ(x(0) + r(0, h) + peepholes[0]·c),  f = σ(x(2) + r(2, h) + peepholes[2]·c)
//                  c = f·c + i·tanh(x(3) + r(3, h)), clamped to ±kMemoryClip
//                  h = σ(x(1) + r(1, h) + peepholes[1]·c) · tanh(c), where min and max spare the
//                  last c
//   Gru            z = σ(x(0) + r(0, h)),  s = σ(x(1) + r(1, h)),  n = tanh(x(2) + r(2, s·h))
//                  h = n + z·(h - n)
//   GruResetAfter  the same, with n = tanh(x(2) + s·r(2, h))
// With int8 weights, each row of v is quantized by itself, and product.h has the arithmetic.
//
// Attribute `strides` is [1], or [-1] to run from the last step to the first. The result is
// [T + 1, B, H], or [T + 2, B, H] for Lstm: h after each step, then the final h, then the final c.
#pragma once

#include <cstddef>

#include "runtime/core/ops/operator.h"

namespace rt::ops::recurrent {

enum Input : size_t {
  /// float [T, B, G·H]
  kProjected,
  /// float or int8 [G, H, H]
  kWeights,
  /// float [G·H]. It and all that follow are optional.
  kBias,
  /// float [B, H]: the states before the first step, which are otherwise zeros.
  kHidden,
  kMemory,
  /// int32 [B]. Steps past a sequence's length give zeros and leave its state alone. The final
  /// state of an empty sequence is zeros.
  kLengths,
  /// float [3·H]
  kPeepholes,
  /// [G·H], as in product.h. Int8 weights need the scales and the sums.
  kScales,
  kWeightZeros,
  kWeightSums,
  /// float []: a bound on the magnitude of an Lstm's c, from format 2 on.
  kMemoryClip,
};

inline int gate_count(schema::Cell cell) {
  if (cell == schema::Cell::Lstm) return 4;
  return cell == schema::Cell::Gru || cell == schema::Cell::GruResetAfter ? 3 : 1;
}

}  // namespace rt::ops::recurrent
