// A convolution's input as a matrix: a row for each output pixel, with k running (ky, kx, c).
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/drivers/product.h"

namespace rt::kernels {

/// A rectangle of one group's matrix.
struct Patches {
  size_t group;
  size_t first_row, rows;
  size_t first_k, depth;
};

/// Copies the rectangle into rows that are `stride` bytes apart.
void gather_patches(const Product& product, const Patches& patches, uint8_t* to, size_t stride);

}  // namespace rt::kernels
