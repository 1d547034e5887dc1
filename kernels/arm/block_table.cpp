#include "kernels/arm/block_table.h"

#include "kernels/selection.h"

namespace rt::kernels::RT_ISA {

#if defined(RT_DOTPROD)
constexpr PackedBlockKernels kInOrder{neon::quantize_blocks, pack_blocks, multiply_blocks_in_order};
constexpr PackedBlockKernels kAll{neon::quantize_blocks, pack_blocks, multiply_blocks, &kInOrder,
                                  is_on_cortex_a55};
#elif defined(__aarch64__)
constexpr PackedBlockKernels kAll{neon::quantize_blocks, pack_blocks, multiply_blocks};
#else
constexpr PackedBlockKernels kAll{nullptr, pack_blocks, multiply_blocks};
#endif
extern constexpr PackedBlockKernels kPackedBlocks =
    has_kernel("add_block") ? kAll : PackedBlockKernels{};

}  // namespace rt::kernels::RT_ISA
