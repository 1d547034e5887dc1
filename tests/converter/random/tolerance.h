// How far may a rewritten graph stray? No fixed bound serves random graphs: one cancels nearly
// equal numbers, and in another a last bit tips a Quantize to the next step, which later layers
// spread. So the original graph is asked. It runs again with noise on every float that it reads or
// computes, and a rewrite may move an output only as far as that noise does. Where no value lies
// near a tie, that allows a quantized output no change at all.
#pragma once

#include <string>

#include "tests/converter/support/run_graph.h"

namespace rt::test {

/// The most that is added to a float: a share of itself, and of the largest in its tensor.
struct Noise {
  float of_element = 0, of_largest = 0;
};
/// Some tens of roundings, as in a long sum.
inline constexpr Noise kFloatNoise = {.of_element = 4e-6F};
/// Two steps of a byte that spans both signs, and of four bits.
inline constexpr Noise kByteNoise = {.of_largest = 1.0F / 64};
inline constexpr Noise kNibbleNoise = {.of_largest = 1.0F / 4};

/// Describes the first of `outputs` that is further from the original's than noise explains, or
/// gives nothing. They come from a run whose states were zeros.
std::string find_excess_error(Loaded& original, const Tensors& inputs, const Tensors& outputs,
                              Noise noise);

}  // namespace rt::test
