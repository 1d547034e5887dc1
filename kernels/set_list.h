// What a folder's sets.h builds on. That header defines kSets, the sets of its family of processors
// from the scalar one to the fastest, and only kernel_set.cpp includes it.
#pragma once

#include <array>

#include "kernels/kernel_set.h"

namespace rt::kernels {

#define RT_DECLARE_TABLES(isa)          \
  namespace isa {                       \
  extern const IntegerKernels kInteger; \
  extern const FloatKernels kFloat;     \
  extern const VectorKernels kVector;   \
  }
RT_DECLARE_TABLES(scalar)

inline bool always() { return true; }

constexpr KernelSet kScalarSet{"scalar", always, &scalar::kInteger, &scalar::kFloat,
                               &scalar::kVector};

}  // namespace rt::kernels
