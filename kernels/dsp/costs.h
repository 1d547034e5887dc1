// Estimates from counting the instructions of the inner loops, at 100 MHz.
#pragma once

#include "kernels/costs.h"

namespace rt::kernels {

inline constexpr Costs kCortexM4Costs{.float_gemm = 45,
                                      .integer_gemm = 14,
                                      .float_depthwise = 60,
                                      .integer_depthwise = 38,
                                      .weight_byte = 2.5,
                                      .elementwise = 1000};

}  // namespace rt::kernels
