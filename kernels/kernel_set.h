// The dispatch table. Each instruction set exports one constant KernelSet, and every set gives the
// same bits as the scalar one.
#pragma once

#include <span>
#include <string_view>

namespace rt::kernels {

/// Integer products: GEMM and depthwise convolution on uint8 and int8.
struct IntegerKernels;
/// Float products: GEMM and depthwise convolution.
struct FloatKernels;
/// Everything that works along a row: element-wise functions, reductions, quantization.
struct VectorKernels;

struct KernelSet {
  /// As `--isa` spells it.
  const char* name;
  /// Whether this CPU can run the set.
  bool (*supported)();
  const IntegerKernels* integer;
  const FloatKernels* floating;
  const VectorKernels* vector;
};

/// The sets in this build, from the scalar one to the fastest.
std::span<const KernelSet> kernel_sets();

/// The fastest set that this CPU runs.
const KernelSet& best_kernel_set();

/// Null if this build has no set of that name.
const KernelSet* find_kernel_set(std::string_view name);

}  // namespace rt::kernels
