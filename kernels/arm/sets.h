#pragma once

#if defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif
#if defined(__ANDROID__)
#include <asm/hwcap.h>
#endif

#include "kernels/set_list.h"

namespace rt::kernels {

RT_DECLARE_TABLES(neon)
RT_DECLARE_TABLES(dotprod)
RT_DECLARE_TABLES(i8mm)

#if defined(__APPLE__)
/// Releases before macOS 12 and iOS 15 know none of these names.
inline bool has_feature(const char* name) {
  int value = 0;
  size_t size = sizeof(value);
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
}
inline bool has_neon() { return true; }
inline bool has_dotprod() { return has_feature("hw.optional.arm.FEAT_DotProd"); }
inline bool has_i8mm() { return has_dotprod() && has_feature("hw.optional.arm.FEAT_I8MM"); }
#elif !defined(__linux__)
// Every other system on AArch64 requires NEON, and is not asked for more.
inline bool has_neon() { return true; }
inline bool has_dotprod() { return false; }
inline bool has_i8mm() { return false; }
#elif defined(__aarch64__)
inline bool has_neon() { return (getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0; }
inline bool has_dotprod() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
inline bool has_i8mm() { return has_dotprod() && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0; }
#else
/// VFPv4 brings the fused multiply-add.
inline bool has_neon() {
#if defined(__ANDROID__)
  constexpr unsigned long kWanted = HWCAP_NEON | HWCAP_VFPv4;
#else
  constexpr unsigned long kWanted = HWCAP_ARM_NEON | HWCAP_ARM_VFPv4;
#endif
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
