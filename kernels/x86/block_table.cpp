#include "kernels/selection.h"
#include "kernels/x86/blocks.h"

namespace rt::kernels::RT_ISA {
namespace {

constexpr BlockKernels kAll {
#if defined(RT_VNNI)
  .multiply = {multiply_blocks<0>, multiply_blocks<0>, multiply_blocks<0>, multiply_blocks<0>},
#else
  .multiply = {nullptr, multiply_blocks<4>, multiply_blocks<8>, multiply_blocks<16>},
#endif
  .multiply_nibbles = multiply_nibbles
};

}  // namespace

extern constexpr BlockKernels kBlocks = has_kernel("add_block") ? kAll : BlockKernels{};

}  // namespace rt::kernels::RT_ISA
