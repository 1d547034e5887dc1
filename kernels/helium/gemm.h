// The microkernels of the integer matrix product. vmladav adds 16 products to one register, but
// takes no mix of signed and unsigned bytes. So the kernels add 128 to each weight, and the caller
// subtracts 128 times the sum of the row's inputs, as it would for a zero point.
//
// Inputs are dense rows of `vectors` vectors. No count may be zero.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/helium/plan.h"

namespace rt::kernels::RT_ISA {

inline constexpr int32_t kWeightShift = 128;

extern "C" {
void rt_helium_sum_rows(const uint8_t* inputs, size_t rows, size_t vectors, int32_t* sums);

/// sums = one row × the first columns of an NK16n4k panel, rounded up to a whole quad.
void rt_helium_row(const uint8_t* inputs, const int8_t* weights, size_t vectors, int32_t* sums,
                   size_t columns);
}

/// sums [rows][4] = whole trios of rows × four columns of an NK16n4k panel. `room` is aligned to 4
/// bytes, and takes four times as many as a row.
void multiply_trios(const uint8_t* inputs, size_t rows, size_t vectors, const int8_t* weights,
                    uint8_t* room, int32_t* sums);

}  // namespace rt::kernels::RT_ISA
