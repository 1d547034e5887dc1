// What Linear, Conv and DepthwiseConv share: their operands, and what becomes of each sum.
//
// With float x and weights, for output channel n:
//   v = sum + bias[n], the sum being one FMA chain over ascending k that starts from zero.
// From format 2 on, Linear and Conv also take float x with int8 weights and `scales`. The sum is
// then that of the float weights float(w)·scales[n]. With uint8 x and int8 weights, in wrapping
// int32 arithmetic and for the group g of the row:
//   sum = Σ x·w + offsets[n] - weight_zeros[n]·Σ x - input_zeros[g]·weight_sums[n]
//   v = fma(float(sum), scales[n]·input_scales[g], bias[n])
// An absent operand drops out. Padding reads as input_zeros[g], or else as the zero point of
// quantization[0], whose other effect the converter has put in `offsets`. Then, for both:
//   v += residual, or for a uint8 one v = fma(residual - its zero point, its scale, v)
//   v = clamp(unary(v), min, max) · gains[n]
// and the result is, by attribute dtype:
//   Float32  v
//   UInt8    clamp(rne(v · (1 / scale)) + zero point, 0, 255); a v that was not finite before its
//            clamp raises Context::non_finite
//   Int32    the integer sum itself.
// Attribute `quantization` is empty if no operand needs it, and otherwise has the three entries.
#pragma once

#include <cstddef>

#include "kernels/drivers/product.h"
#include "runtime/core/ops/operator.h"

namespace rt::ops::product {

enum Input : size_t {
  kInput,
  kWeights,
  /// float [N]
  kBias,
  /// float or uint8, of the result's shape
  kResidual,
  /// float [N]
  kScales,
  /// int32 [N]
  kOffsets,
  /// int32 [N]. In DepthwiseConv, a weight less its zero point must fit an int16.
  kWeightZeros,
  /// int32 [N]: Σ (w - weight_zeros[n]). Present exactly when kInputZeros is.
  kWeightSums,
  /// float [G]. The G groups are equal runs of rows for Linear, and of whole images for Conv.
  kInputScales,
  /// uint8 [G]
  kInputZeros,
  /// float [N], from format 2 on. They even out the channels of a result whose activation function
  /// lets no factor pass into the weights.
  kGains,
  kInputCount,
};

enum Quantized : size_t { kOfInput, kOfResidual, kOfResult, kQuantizedCount };

/// For Operator::in_place.
inline constexpr uint8_t kOverResidual = 1 << kResidual;

/// Checks all operands but for the shapes of x and the weights, and gives the result. The first
/// `grouped_axes` axes of `shape` are those that input scales may divide.
Status give_result(Signature& node, const Sizes& shape, size_t grouped_axes);

/// The layout of the weights of Linear and Conv.
schema::Layout matrix_layout(DType dtype, int bits);

using Chooser = kernels::Route (*)(const kernels::KernelSet&, const kernels::Product&);

/// What this build has to choose from.
Chooser convolution_chooser();
Chooser depthwise_chooser();

/// Describes a node that passed give_result() as the drivers take it, and chooses its route.
void prepare(const Call& call, Prepared& prepared, Chooser choose, const kernels::Window& window,
             size_t groups = 1);
Status run(const Call& call);
/// Whether prepare() has chosen a route that is not the kernel set's own.
bool needs_drivers(const kernels::KernelSet& kernels, const Prepared& prepared);

Size multiply_adds(const Call& call);

}  // namespace rt::ops::product
