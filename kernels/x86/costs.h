// Fitted to measured times, for tensors that fit the caches: without VNNI on a Zen 3, and with it
// on a Zen 5. Of kVnniCosts, only the integer GEMM is measured, and the rest is estimated.
#pragma once

#include "kernels/costs.h"

namespace rt::kernels {

inline constexpr WinogradCosts kAvx2Winograd{{16, 13, 9, 9}, 66, 288, 400, 250};
inline constexpr WinogradCosts kAvxVnniWinograd{{9, 9, 9, 9}, 80, 0, 400, 250};
/// For Intel's cores, where no port is idle during the products. So the transforms are raised to
/// what their instructions take on two ports.
inline constexpr WinogradCosts kAvx512VnniWinograd{{9, 9, 9, 9}, 87, 200, 900, 270};
/// For AMD's. The inputs cost no more than the direct form's im2col.
inline constexpr WinogradCosts kCrossedWinograd{{9, 9, 9, 9}, 75, 0, 750, 270};

inline constexpr Costs kAvx2Costs{.float_gemm = 1 / 48.0,
                                  .integer_gemm = 1 / 130.0,
                                  .float_depthwise = 0.032,
                                  .integer_depthwise = 0.033,
                                  .weight_byte = 0.025,
                                  .elementwise = 1,
                                  .slowdown = {1.65, 1.4, 1.15, 1},
                                  .winograd = &kAvx2Winograd};
inline constexpr Costs kVnniCosts{.float_gemm = 1 / 100.0,
                                  .integer_gemm = 1 / 400.0,
                                  .float_depthwise = 0.02,
                                  .integer_depthwise = 0.01,
                                  .weight_byte = 0.012,
                                  .elementwise = 0.4,
                                  .winograd = &kCrossedWinograd};

}  // namespace rt::kernels
