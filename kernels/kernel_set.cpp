#include "kernels/kernel_set.h"

#include <array>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__linux__) && defined(__ARM_NEON) && defined(__ARM_FEATURE_FMA)
#define RT_ARM_SETS
#include <sys/auxv.h>
#endif

namespace rt::kernels {

#define RT_DECLARE_TABLES(isa)          \
  namespace isa {                       \
  extern const IntegerKernels kInteger; \
  extern const FloatKernels kFloat;     \
  extern const VectorKernels kVector;   \
  }
RT_DECLARE_TABLES(scalar)
RT_DECLARE_TABLES(dsp)
RT_DECLARE_TABLES(avx2)
RT_DECLARE_TABLES(avxvnni)
RT_DECLARE_TABLES(avx512)
RT_DECLARE_TABLES(avx512vnni)
RT_DECLARE_TABLES(neon)
RT_DECLARE_TABLES(dotprod)
RT_DECLARE_TABLES(i8mm)

namespace {

bool always() { return true; }

#if defined(__x86_64__)
// The builtin also checks, in XCR0, that the operating system saves the registers.
bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512cd");
}
bool has_avx512vnni() { return has_avx512() && __builtin_cpu_supports("avx512vnni"); }
/// Clang's builtin lacks this feature before release 18.
bool has_avxvnni() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return has_avx2() && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax & 1U << 4) != 0;
}
#elif defined(RT_ARM_SETS) && defined(__aarch64__)
bool has_neon() { return (getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0; }
bool has_dotprod() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
bool has_i8mm() { return has_dotprod() && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0; }
#elif defined(RT_ARM_SETS)
/// VFPv4 brings the fused multiply-add.
bool has_neon() {
  constexpr unsigned long kWanted = HWCAP_ARM_NEON | HWCAP_ARM_VFPv4;
  return (getauxval(AT_HWCAP) & kWanted) == kWanted;
}
#endif

constexpr std::array kSets = {
    KernelSet{"scalar", always, &scalar::kInteger, &scalar::kFloat, &scalar::kVector},
#if defined(RT_DSP_SET)
    KernelSet{"dsp", always, &dsp::kInteger, &scalar::kFloat, &scalar::kVector},
#endif
#if defined(__x86_64__)
    KernelSet{"avx2", has_avx2, &avx2::kInteger, &avx2::kFloat, &avx2::kVector},
    KernelSet{"avxvnni", has_avxvnni, &avxvnni::kInteger, &avx2::kFloat, &avx2::kVector},
    KernelSet{"avx512", has_avx512, &avx512::kInteger, &avx512::kFloat, &avx512::kVector},
    KernelSet{"avx512vnni", has_avx512vnni, &avx512vnni::kInteger, &avx512::kFloat,
              &avx512::kVector},
#elif defined(RT_ARM_SETS)
    KernelSet{"neon", has_neon, &neon::kInteger, &neon::kFloat, &neon::kVector},
#if defined(__aarch64__)
    KernelSet{"dotprod", has_dotprod, &dotprod::kInteger, &neon::kFloat, &neon::kVector},
    KernelSet{"i8mm", has_i8mm, &i8mm::kInteger, &neon::kFloat, &neon::kVector},
#endif
#endif
};

}  // namespace

std::span<const KernelSet> kernel_sets() { return kSets; }

const KernelSet& best_kernel_set() {
  const KernelSet* best = &kSets.back();
  while (!best->supported()) --best;
  return *best;
}

const KernelSet* find_kernel_set(std::string_view name) {
  for (const KernelSet& set : kSets) {
    if (name == set.name) return &set;
  }
  return nullptr;
}

}  // namespace rt::kernels
