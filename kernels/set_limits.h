// The largest tiles of any set that has no plan.cpp. The scratch of every driver grows with these
// sizes, so a desktop that cannot compile such a set still knows how much memory is enough for it.
// The kernel suite holds each set to them. To go beyond one, raise it here.
#pragma once

#include <cstddef>

#include "kernels/tile.h"

namespace rt::kernels::limits {

struct IntegerGemmLimit {
  GemmTile tile;
  size_t packed_size;
};

/// Each kernel keeps within one of these. They differ only in depth and in packing.
inline constexpr IntegerGemmLimit kIntegerGemms[] = {
    {{.rows = 102, .row_step = 1, .columns = 256, .depth = 1536}, 2},
    {{.rows = 102, .row_step = 1, .columns = 256, .depth = 4608}, 0}};
inline constexpr GemmTile kFloatGemm{.rows = 66, .row_step = 1, .columns = 256, .depth = 384};
inline constexpr DepthwiseTile kDepthwise{.pixels = 28, .channels = 192};

/// A `row_step` is the least, since lower strips leave more places empty.
inline constexpr GemmTile kWinograd{.rows = 64, .row_step = 2, .columns = 32, .depth = 128};
inline constexpr size_t kWinogradRowSums = 6, kWinogradElements = 8192;

/// Of a CellLayout.
inline constexpr size_t kCellLines = 2;

}  // namespace rt::kernels::limits
