// The cases of stay_quantized() that concern products. Each gives a value to stand for an output,
// or an absent one if it does not apply.
#pragma once

#include "converter/ir/rewrite.h"

namespace rt::converter {

/// Lets a product read the bytes behind its input or its residual.
Value multiply_bytes(const Node& node);

/// Restores the integer weights of a Recurrent whose source quantizes its state.
Value recur_on_bytes(const Node& node);

/// Lets a product quantize its own result. What a step of that is worth is the scale of its
/// quantization times the attribute `scale`, which the runtime has no need of.
Value quantize_product(Node node, Quantization quantization);

/// Moves a Cast between int32 and float into the integer product before it.
Value cast_product(const Node& node);

}  // namespace rt::converter
