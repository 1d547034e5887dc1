#pragma once

#include <sys/auxv.h>

#include "kernels/set_list.h"

namespace rt::kernels {

RT_DECLARE_TABLES(neon)
RT_DECLARE_TABLES(dotprod)
RT_DECLARE_TABLES(i8mm)

#if defined(__aarch64__)
inline bool has_neon() { return (getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0; }
inline bool has_dotprod() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
inline bool has_i8mm() { return has_dotprod() && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0; }
#else
/// VFPv4 brings the fused multiply-add.
inline bool has_neon() {
  constexpr unsigned long kWanted = HWCAP_ARM_NEON | HWCAP_ARM_VFPv4;
  return (getauxval(AT_HWCAP) & kWanted) == kWanted;
}
#endif

constexpr std::array kSets = {
    kScalarSet,
    KernelSet{"neon", has_neon, &neon::kInteger, &neon::kFloat, &neon::kVector},
#if defined(__aarch64__)
    KernelSet{"dotprod", has_dotprod, &dotprod::kInteger, &neon::kFloat, &neon::kVector},
    KernelSet{"i8mm", has_i8mm, &i8mm::kInteger, &neon::kFloat, &neon::kVector},
#endif
};

}  // namespace rt::kernels
