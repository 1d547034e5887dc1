// Bilinear interpolation on uint8, for stay_quantized() and for the choice of uint8 tensors.
#pragma once

#include "converter/ir/rewrite.h"

namespace rt::converter {

/// Whether the node is a Resample each of whose outputs lies between two of its inputs. A bilinear
/// resize is two of these in a row.
bool interpolates_linearly(const Node* node);

/// Stands for Quantize(x), where x is a bilinear resize of a Dequantize. Before it is rounded, a
/// result is within a tenth of a step of the exact one. Absent if that cannot be done.
Value quantize_resize(Value x, Quantization quantization, const Sweep& sweep);

}  // namespace rt::converter
