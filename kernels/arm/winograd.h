// Which ARM sets have Winograd's form. It saves three quarters of the multiplications, but they are
// of int16, and a dot product multiplies int8 four to eight times as fast.
#pragma once

#include "kernels/integer_kernels.h"

namespace rt::kernels::RT_ISA {

#if defined(RT_DOTPROD) || defined(RT_I8MM)
inline constexpr const WinogradKernels* kWinogradIfAny = nullptr;
#else
extern const WinogradKernels kWinograd;
inline constexpr const WinogradKernels* kWinogradIfAny = &kWinograd;
#endif

}  // namespace rt::kernels::RT_ISA
