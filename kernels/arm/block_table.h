// The entry points of the ARM block products. block_table.cpp is compiled without a set's
// instructions too, so this includes none of them.
#pragma once

#include "kernels/packed_blocks.h"

namespace rt::kernels::neon {
/// Exists on AArch64, and serves all its sets.
size_t quantize_blocks(const BlockRun& run);
}  // namespace rt::kernels::neon

namespace rt::kernels::RT_ISA {

extern const PackedBlockKernels kPackedBlocks;

void pack_blocks(const BlockRows& rows, const PackedBlockProduct& product);
void multiply_blocks(const PackedBlockProduct& product);

}  // namespace rt::kernels::RT_ISA
