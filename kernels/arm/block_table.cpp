#include "kernels/arm/block_table.h"

#include "kernels/selection.h"

namespace rt::kernels::RT_ISA {

#if defined(__aarch64__)
constexpr PackedBlockKernels kAll{neon::quantize_blocks, pack_blocks, multiply_blocks};
#else
constexpr PackedBlockKernels kAll{nullptr, pack_blocks, multiply_blocks};
#endif
extern constexpr PackedBlockKernels kPackedBlocks =
    has_kernel("add_block") ? kAll : PackedBlockKernels{};

}  // namespace rt::kernels::RT_ISA
