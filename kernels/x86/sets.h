#pragma once

#include <cpuid.h>

#include "kernels/set_list.h"

namespace rt::kernels {

RT_DECLARE_TABLES(avx2)
RT_DECLARE_TABLES(avxvnni)
RT_DECLARE_TABLES(avx512)
RT_DECLARE_TABLES(avx512vnni)

// The builtin also checks, in XCR0, that the operating system saves the registers.
inline bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
inline bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512cd");
}
inline bool has_avx512vnni() { return has_avx512() && __builtin_cpu_supports("avx512vnni"); }
/// Clang's builtin lacks this feature before release 18.
inline bool has_avxvnni() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return has_avx2() && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax & 1U << 4) != 0;
}

constexpr std::array kSets = {
    kScalarSet,
    KernelSet{"avx2", has_avx2, &avx2::kInteger, &avx2::kFloat, &avx2::kVector},
    KernelSet{"avxvnni", has_avxvnni, &avxvnni::kInteger, &avx2::kFloat, &avx2::kVector},
    KernelSet{"avx512", has_avx512, &avx512::kInteger, &avx512::kFloat, &avx512::kVector},
    KernelSet{"avx512vnni", has_avx512vnni, &avx512vnni::kInteger, &avx512::kFloat,
              &avx512::kVector},
};

}  // namespace rt::kernels
