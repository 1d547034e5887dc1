// The set's own entries of VectorKernels, which has their signatures and contracts.
#pragma once

#include <type_traits>

#include "kernels/vector_kernels.h"

namespace rt::kernels::RT_ISA {

std::remove_pointer_t<decltype(VectorKernels::binary_bytes)> apply_binary_to_bytes;
std::remove_pointer_t<decltype(VectorKernels::lookup)> look_up_bytes;
std::remove_pointer_t<decltype(VectorKernels::reduce_byte_taps)> reduce_byte_taps;
std::remove_pointer_t<decltype(VectorKernels::average_byte_taps)> average_byte_taps;

}  // namespace rt::kernels::RT_ISA
