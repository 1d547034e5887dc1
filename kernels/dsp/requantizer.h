// The output stage of the set's own routes, from int32 sums to uint8.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/output_stage.h"

namespace rt::kernels::RT_ISA {

/// Up to four neighbouring channels of some pixels.
struct SumColumns {
  /// With the terms of the offsets and the zero points in them. A row starts `step` elements after
  /// the last.
  const int32_t* sums;
  size_t step;
  size_t rows;
  size_t first_channel, channels;
  /// The index of the first result, and the distance between the results' rows.
  size_t at, stride;
};

class Requantizer {
 public:
  /// Takes the stage of a QuantizedProduct.
  explicit Requantizer(const OutputStage& stage);

  /// The offsets from which the sums of some channels start, up to a multiple of four channels.
  /// They may be copied to `room`.
  const int32_t* start(size_t first_channel, size_t channels, int32_t* room) const;

  void write(const SumColumns& columns) const;
  /// For any number of channels of one row.
  void write_row(const SumColumns& row) const;

 private:
  void write_with_all_terms(const SumColumns& columns) const;
  void write_one_by_one(const SumColumns& columns) const;

  const OutputStage& stage_;
  float inverse_;
  /// The bounds of the results, in each byte.
  int32_t low_, high_;
  /// Whether there are scales, and no value can be infinite or NaN. Rounding is monotonic and the
  /// FPU's conversion saturates, so the clamp can then wait until the values are bytes.
  bool finite_;
  /// Whether, moreover, a sum is only scaled, rounded, shifted by the zero point and saturated.
  bool only_scales_;
};

}  // namespace rt::kernels::RT_ISA
