// The entries of a set's BlockKernels. A program may compile block_table.cpp without the set's
// flags, so this header needs none.
#pragma once

#include "kernels/integer_kernels.h"

namespace rt::kernels::RT_ISA {

void multiply_blocks(int headroom, const BlockRows& rows, const BlockPanel& first, size_t count,
                     int32_t* weight_sums, BlockTotals totals);
void multiply_nibbles(const BlockRows& rows, const BlockPanel& shared, float* totals);

}  // namespace rt::kernels::RT_ISA
