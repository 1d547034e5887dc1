// The kernel sets whose integer products this CPU can check.
#pragma once

#include <vector>

#include "kernels/integer_kernels.h"
#include "kernels/kernel_set.h"

namespace rt::kernels {
namespace emulated_avxvnni {
extern const IntegerKernels kInteger;
}
namespace emulated_avx512vnni {
extern const IntegerKernels kInteger;
}
namespace dsp {
extern const IntegerKernels kInteger;
}
}  // namespace rt::kernels

namespace rt::test {

/// Those that it supports, the VNNI sets as emulated_vnni.h builds them, and the Cortex-M4's.
inline std::vector<kernels::KernelSet> runnable_sets() {
  std::vector<kernels::KernelSet> sets;
  for (const kernels::KernelSet& set : kernels::kernel_sets()) {
    if (set.supported()) sets.push_back(set);
  }
#if defined(__x86_64__) && !defined(_WIN32)
  const auto add = [&](const char* name, const char* base, const kernels::IntegerKernels& integer) {
    kernels::KernelSet set = *kernels::find_kernel_set(base);
    set.name = name;
    set.integer = &integer;
    if (set.supported()) sets.push_back(set);
  };
  add("emulated avxvnni", "avx2", kernels::emulated_avxvnni::kInteger);
  add("emulated avx512vnni", "avx512", kernels::emulated_avx512vnni::kInteger);
#elif defined(__arm__) && defined(__ARM_NEON)
  sets.push_back(sets.front());
  sets.back().name = "dsp";
  sets.back().integer = &kernels::dsp::kInteger;
#endif
  return sets;
}

}  // namespace rt::test
