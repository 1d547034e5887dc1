// Estimates at 100 MHz. Those of integers are from benchmarks/arm/cortex_m4.py, and the others from
// counting the instructions of the inner loops.
#pragma once

#include "kernels/costs.h"

namespace rt::kernels {

inline constexpr Costs kCortexM4Costs{.float_gemm = 45,
                                      .integer_gemm = 12,
                                      .float_depthwise = 60,
                                      .integer_depthwise = 23,
                                      .weight_byte = 2.5,
                                      .elementwise = 1000};

}  // namespace rt::kernels
