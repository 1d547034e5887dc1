// What the integer products of each set do with a fused multiply-add.
#pragma once

#include "kernels/depthwise_kernels.h"
#include "kernels/integer_kernels.h"

namespace rt::kernels::RT_ISA {

/// IntegerGemmKernel::multiply_fused, for whole halves of panels and any `multiply`.
void multiply_and_requantize(void (*multiply)(const IntegerGemm&), const IntegerGemm& gemm,
                             const OutputStage& stage, const SumTile& tile);

extern constinit const PackedDepthwiseKernels kPackedDepthwise;

}  // namespace rt::kernels::RT_ISA
