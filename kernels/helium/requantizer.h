// The output stage of the set's own routes, from int32 sums to uint8.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/own_route.h"

namespace rt::kernels::RT_ISA {

class Requantizer {
 public:
  /// Takes the stage of a QuantizedProduct.
  explicit Requantizer(const OutputStage& stage);

  /// Adds the offsets, and may overwrite the sums. Their rows are an octet apart, or a quad if
  /// there are `input_sums`, one for each row. With those it corrects for kWeightShift and the zero
  /// points.
  void write(const SumColumns& columns, const int32_t* input_sums) const;

 private:
  template <bool kCorrects, bool kRelu>
  void scale(const SumColumns& columns, const int32_t* input_sums) const;
  void scale_row(const SumColumns& row, int32_t input_sum) const;
  void write_with_all_terms(const SumColumns& quad, const int32_t* input_sums) const;

  const OutputStage& stage_;
  float inverse_;
  /// The bounds of the results, less the zero point.
  int32_t low_, high_;
  /// Whether a sum is only scaled, rounded and clamped, and stays finite.
  bool only_scales_;
  /// Whether vectors give the bits of the formula.
  bool in_vectors_;
};

}  // namespace rt::kernels::RT_ISA
