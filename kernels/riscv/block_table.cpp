#include "kernels/riscv/products.h"
#include "kernels/selection.h"

namespace rt::kernels::RT_ISA {

extern constexpr BlockKernels kBlocks =
    has_kernel("add_block") ? BlockKernels{0, multiply_blocks, multiply_nibbles} : BlockKernels{};

}  // namespace rt::kernels::RT_ISA
