#include "kernels/kernel_set.h"

#include RT_SETS

namespace rt::kernels {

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
