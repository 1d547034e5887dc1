#pragma once

#include <sys/auxv.h>

#include <cstddef>

#include "kernels/set_list.h"

namespace rt::kernels {

RT_DECLARE_TABLES(rvv128)
RT_DECLARE_TABLES(rvv256)
RT_DECLARE_TABLES(rvv512)

/// The length of a vector register, or 0 without version 1.0 of the extension. Some vendors'
/// kernels also report the draft 0.7 as V. That knows no policies for tails and masks, and does not
/// keep a vtype that has them. A call may change vtype, so this must stay one.
[[gnu::noinline]] inline size_t vector_bits() {
  if ((getauxval(AT_HWCAP) >> ('V' - 'A') & 1) == 0) return 0;
  constexpr size_t kBytesWithBothPolicies = 0xC0;
  size_t bytes = 0;
  size_t type = 0;
  asm volatile(
      ".option push\n"
      ".option arch, +v\n"
      "vsetvli %0, zero, e8, m1, ta, ma\n"
      "csrr %1, vtype\n"
      ".option pop"
      : "=r"(bytes), "=r"(type));
  return type == kBytesWithBothPolicies ? 8 * bytes : 0;
}

template <size_t kBits>
bool has_vectors() {
  return vector_bits() >= kBits;
}

constexpr std::array kSets = {
    kScalarSet,
    KernelSet{"rvv128", has_vectors<128>, &rvv128::kInteger, &rvv128::kFloat, &rvv128::kVector},
    KernelSet{"rvv256", has_vectors<256>, &rvv128::kInteger, &rvv256::kFloat, &rvv256::kVector},
    KernelSet{"rvv512", has_vectors<512>, &rvv128::kInteger, &rvv512::kFloat, &rvv512::kVector},
};

}  // namespace rt::kernels
