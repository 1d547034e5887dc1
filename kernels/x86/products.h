// What the files of the x86 integer products share.
#pragma once

#include "kernels/depthwise_kernels.h"
#include "kernels/integer_kernels.h"
#include "kernels/x86/vector.h"

namespace rt::kernels::RT_ISA {

void integer_depthwise(const Depthwise& tile);
/// Exists with 512-bit dot products.
QuadLines::Multiply find_quad_lines(const WindowAxis& x);
extern const WinogradKernels kWinograd;
extern const BlockKernels kBlocks;
extern const PairKernels kPairs;

}  // namespace rt::kernels::RT_ISA
