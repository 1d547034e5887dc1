// Estimates, not measurements. The integer GEMM's figures are the multiply-adds per cycle of the
// loops that `make bench-arm` lists, times the GHz of a Raspberry Pi 3, 4 and 5. The others are
// rough, from the loops' instructions and those boards' memory bandwidth.
#pragma once

#include "kernels/costs.h"

namespace rt::kernels {

/// In hundredths of a cycle, fitted to simulated runs of ResNet-18 and ResNet-8. The inputs and the
/// sums count only what they cost beyond the direct form's im2col and epilogue.
inline constexpr WinogradCosts kCortexA53Winograd{{236, 236, 236, 202}, 1130, 3500, 13000, 2450};
inline constexpr WinogradCosts kCortexA72Winograd{{114, 114, 114, 114}, 510, 2000, 6000, 1300};

inline constexpr Costs kCortexA53Costs{.float_gemm = 1 / (2.5 * 1.2),
                                       .integer_gemm = 1 / (4.45 * 1.2),
                                       .float_depthwise = 0.5,
                                       .integer_depthwise = 0.56,
                                       .weight_byte = 0.5,
                                       .elementwise = 10,
                                       .slowdown = {1.17, 1.17, 1.17, 1},
                                       .winograd = &kCortexA53Winograd};
inline constexpr Costs kCortexA72Costs{.float_gemm = 1 / (4 * 1.5),
                                       .integer_gemm = 1 / (8 * 1.5),
                                       .float_depthwise = 0.17,
                                       .integer_depthwise = 0.2,
                                       .weight_byte = 0.25,
                                       .elementwise = 4,
                                       .slowdown = {1.03, 1.03, 1.03, 1},
                                       .winograd = &kCortexA72Winograd};
inline constexpr Costs kCortexA76Costs{.float_gemm = 1 / (8 * 2.4),
                                       .integer_gemm = 1 / (30.7 * 2.4),
                                       .float_depthwise = 0.07,
                                       .integer_depthwise = 0.088,
                                       .weight_byte = 0.1,
                                       .elementwise = 2};

}  // namespace rt::kernels
