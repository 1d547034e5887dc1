// The entries of a set's BlockKernels. A program may compile block_table.cpp without the set's
// flags, so this header needs none.
#pragma once

#include "kernels/integer_kernels.h"

namespace rt::kernels::RT_ISA {

/// Exists for a headroom of 0 with dot products, and otherwise for 4, 8 and 16.
template <size_t kHeadroom>
void multiply_blocks(const BlockRows& rows, const BlockPanel& panel, int32_t* weight_sums,
                     BlockTotals totals);
void multiply_nibbles(const BlockRows& rows, const BlockPanel& shared, float* totals);

}  // namespace rt::kernels::RT_ISA
