// What becomes of the sums of a product. runtime/ops/product.h has the formula.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/functions.h"

namespace rt::kernels {

/// A null array drops out of the formula.
struct OutputStage {
  /// The length of a row of the result and of the residual, and of the five arrays that follow.
  size_t channels = 0;
  const float* bias = nullptr;
  const float* scales = nullptr;
  const int32_t* offsets = nullptr;
  const int32_t* weight_zeros = nullptr;
  const int32_t* weight_sums = nullptr;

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
};

/// The finished sums of a rectangle of the result. The output stage may overwrite them.
struct SumTile {
  /// int32 or float, in rows of `stride` elements: `columns` rounded up to whole panels.
  void* sums;
  bool integer;
  size_t stride;
  size_t first_row, rows;
  size_t first_column, columns;
  /// One for each row of the tile, or null where the term drops out.
  const float* input_scales;
  const int32_t* input_zeros;
  const int32_t* input_sums;
};

}  // namespace rt::kernels
