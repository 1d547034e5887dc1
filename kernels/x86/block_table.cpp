#include "kernels/selection.h"
#include "kernels/x86/blocks.h"

namespace rt::kernels::RT_ISA {

#if defined(RT_VNNI)
constexpr BlockKernels kAll{0, multiply_blocks, multiply_nibbles};
#else
constexpr BlockKernels kAll{4, multiply_blocks, multiply_nibbles};
#endif
extern constexpr BlockKernels kBlocks = has_kernel("add_block") ? kAll : BlockKernels{};

}  // namespace rt::kernels::RT_ISA
