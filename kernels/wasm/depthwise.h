#pragma once

#include "kernels/depthwise_kernels.h"
#include "kernels/tile.h"

namespace rt::kernels::RT_ISA {

void integer_depthwise(const Depthwise& tile);
extern const PackedDepthwiseKernels kPackedDepthwise;

}  // namespace rt::kernels::RT_ISA
