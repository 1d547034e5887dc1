// im2col lays out a convolution's input as a matrix: a row for each output pixel, with k running
// over (ky, kx, c).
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
void im2col(const Product& product, const Patches& patches, uint8_t* to, size_t stride);

/// Whether an integer convolution has only a few inputs in each line of its window, as a network's
/// first layer does. That does not depend on the size of the image.
bool has_short_runs(const Product& product);

/// A faster im2col() for such a product, and whole rows. It may overwrite kShortRunSlack bytes past
/// each row.
void im2col_short_runs(const Product& product, const Patches& patches, uint8_t* to, size_t stride);
inline constexpr size_t kShortRunSlack = 16;

}  // namespace rt::kernels
