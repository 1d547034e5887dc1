// Depthwise convolution by the kernels of depthwise_kernels.h. A scratch function follows no
// pointer, and gives zero where the set has no kernel for the product.
#pragma once

#include <cstdint>

#include "kernels/drivers/product.h"

namespace rt::kernels {

void convolve_float_lines(const Context& context, const Product& product);
uint64_t float_lines_scratch(const KernelSet& kernels, const Product& product);

void convolve_paired_lines(const Context& context, const Product& product);
uint64_t paired_lines_scratch(const KernelSet& kernels, const Product& product);

}  // namespace rt::kernels
