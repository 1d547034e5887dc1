#include "kernels/kernel_set.h"

#include <array>

namespace rt::kernels {

#define RT_DECLARE_TABLES(isa)          \
  namespace isa {                       \
  extern const IntegerKernels kInteger; \
  extern const FloatKernels kFloat;     \
  extern const VectorKernels kVector;   \
  }
RT_DECLARE_TABLES(scalar)
RT_DECLARE_TABLES(avx2)

namespace {

bool always() { return true; }

#if defined(__x86_64__)
bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
#endif

constexpr std::array kSets = {
    KernelSet{"scalar", always, &scalar::kInteger, &scalar::kFloat, &scalar::kVector},
#if defined(__x86_64__)
    KernelSet{"avx2", has_avx2, &avx2::kInteger, &avx2::kFloat, &avx2::kVector},
#endif
};

}  // namespace

std::span<const KernelSet> kernel_sets() { return kSets; }

const KernelSet& best_kernel_set() {
  const KernelSet* best = kSets.data();
  for (const KernelSet& set : kSets) {
    if (set.supported()) best = &set;
  }
  return *best;
}

const KernelSet* find_kernel_set(std::string_view name) {
  for (const KernelSet& set : kSets) {
    if (name == set.name) return &set;
  }
  return nullptr;
}

}  // namespace rt::kernels
