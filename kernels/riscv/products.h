// The entries of the integer kernels' tables. A program may compile block_table.cpp without the
// set's flags, so this header needs none.
#pragma once

#include "kernels/depthwise_kernels.h"
#include "kernels/integer_kernels.h"

namespace rt::kernels::RT_ISA {

extern const BlockKernels kBlocks;
extern const PackedDepthwiseKernels kPackedDepthwise;

void multiply_blocks(int headroom, const BlockRows& rows, const BlockPanel& first, size_t count,
                     int32_t* weight_sums, BlockTotals totals);
void multiply_nibbles(const BlockRows& rows, const BlockPanel& panel, float* totals);
void multiply_depthwise(const Depthwise& operands);

}  // namespace rt::kernels::RT_ISA
