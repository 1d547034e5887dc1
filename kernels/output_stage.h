// The output stage turns the sums of a product into its result.
// runtime/core/ops/product.h has the formula.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/alarm.h"
#include "kernels/functions.h"

namespace rt::kernels {

/// A null array drops out of the formula.
struct OutputStage {
  /// The length of a row of the result and of the residual, and of the six arrays that follow.
  size_t channels = 0;
  const float* bias = nullptr;
  const float* scales = nullptr;
  const int32_t* offsets = nullptr;
  const int32_t* weight_zeros = nullptr;
  const int32_t* weight_sums = nullptr;
  const float* gains = nullptr;

  /// These have an element for each run of `rows_per_scale` rows.
  const float* input_scales = nullptr;
  const uint8_t* input_zeros = nullptr;
  size_t rows_per_scale = 1;

  /// It may be the result itself, if their elements have one size.
  const void* residual = nullptr;
  Element residual_type = Element::Float32;
  float residual_scale = 1;
  int32_t residual_zero = 0;

  Unary unary = Unary::Identity;
  float min = -__builtin_inff();
  float max = __builtin_inff();

  /// Float32 or UInt8 like the residual, or Int32 for the integer sums themselves.
  void* result = nullptr;
  Element result_type = Element::Float32;
  float result_scale = 1;
  int32_t result_zero = 0;
  /// Raised when a NaN or an infinity is on its way to a UInt8, whatever the bounds make of it.
  Alarm non_finite;

  /// Whether the result is uint8, and the scales of the input and the residual are fixed.
  RT_INLINE bool is_static() const {
    return result_type == Element::UInt8 && input_scales == nullptr && input_zeros == nullptr &&
           (residual == nullptr || residual_type == Element::UInt8);
  }
  /// Whether there is no other activation function, and `scales` already holds the result's scale.
  RT_INLINE bool only_clamps() const {
    return unary == Unary::Identity && gains == nullptr && result_scale == 1;
  }
  RT_INLINE bool is_bounded() const { return min != -__builtin_inff() || max != __builtin_inff(); }
  /// Whether the clamp may wait until the values are rounded, since no gain follows it.
  RT_INLINE bool clamps_last() const { return gains == nullptr || !is_bounded(); }
};

/// The finished sums of a rectangle of the result. The output stage may overwrite them.
struct SumTile {
  /// int32 or float, in rows of `stride` elements: `columns` rounded up to whole panels.
  void* sums;
  bool integer;
  /// Whether the stage has passed FloatKernels::can_requantize.
  bool requantize;
  size_t stride;
  size_t first_row, rows;
  size_t first_column, columns;
  /// The sum of each row's inputs, or null if the weights' zero points need no term.
  const int32_t* input_sums;
  /// What the kernel has subtracted from every input. It is zero unless the stage has
  /// `input_zeros`, from which the stage then subtracts as much.
  int32_t input_shift;
};

}  // namespace rt::kernels
