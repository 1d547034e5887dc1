// The product of two operands that are known only at run time.
#pragma once

#include "kernels/drivers/pieces.h"

namespace rt::kernels {

/// Bytes that each thread needs for the Float32 product of [rows, depth] and [depth, columns].
size_t matmul_scratch(size_t rows, size_t depth, size_t columns);

/// y = a [..., M, K] × b [..., K, N], where the leading axes broadcast and y is not empty. Floats
/// make one FMA chain for each output; integers wrap around.
void matmul(const Context& context, const Array& a, const Array& b, void* y);

}  // namespace rt::kernels
