// Ways to make rounded weights give the outputs of the floats, and not merely lie close to them.
#pragma once

#include "converter/lower/blocks.h"
#include "converter/passes/integer_product.h"
#include "converter/quantize/block_moments.h"
#include "converter/quantize/moments.h"

namespace rt::converter {

/// Rounds each row anew on the scale that it has, a weight at a time, and feeds each error to the
/// later weights whose inputs move with its own. The result keeps the headroom. This is the method
/// of GPTQ (Frantar et al., 2022).
void round_with_feedback(const Constant& weights, const Moments& moments, int headroom,
                         IntegerWeights& rounded);

/// As round_blocks(), with ranges that suit the inputs, and then GPTQ in activation order.
lower::BlockWeights fit_blocks(const Constant& weights, const BlockMoments& moments, Choice choice);

/// For each output channel, the mean of the float product less that of the rounded one.
Constant lost_bias(const Constant& weights, const Moments& moments, const IntegerWeights& rounded);

}  // namespace rt::converter
