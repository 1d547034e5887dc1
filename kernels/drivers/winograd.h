// Integer 3×3 convolutions in Winograd's form F(4×4, 3×3), which gives the very same sums with a
// quarter of the multiplications.
#pragma once

#include <cstdint>

#include "kernels/drivers/product.h"

namespace rt::kernels {

/// Whether the form is exact for this product, and likely faster than the direct one.
bool winograd_pays(const KernelSet& kernels, const Product& product);

/// Zero for a product that has no such form at any size of image.
uint64_t winograd_scratch(const KernelSet& kernels, const Product& product);

/// Requires winograd_pays().
void convolve_winograd(const Context& context, const Product& product);

}  // namespace rt::kernels
