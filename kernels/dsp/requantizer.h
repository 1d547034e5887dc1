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

  /// The offsets from which the sums of some channels start, up to a multiple of four channels.
  /// They may be copied to `room`.
  const int32_t* start(size_t first_channel, size_t channels, int32_t* room) const;

  /// For up to four channels, whose sums have the terms of the offsets and zero points in them.
  void write(const SumColumns& columns) const;
  /// For any number of channels of one row.
  void write_row(const SumColumns& row) const;

 private:
  void write_with_all_terms(const SumColumns& columns) const;

  const OutputStage& stage_;
  float inverse_;
  /// The bounds of the results, in each byte.
  int32_t low_, high_;
  /// Whether the stage stays_finite().
  bool finite_;
  /// Whether, moreover, a sum is only scaled, rounded, shifted by the zero point and saturated.
  bool only_scales_;
};

}  // namespace rt::kernels::RT_ISA
