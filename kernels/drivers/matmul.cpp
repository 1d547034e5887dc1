#include "kernels/drivers/matmul.h"

#include <algorithm>

#include "kernels/drivers/integers.h"
#include "kernels/float_kernels.h"
#include "kernels/inline.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {
namespace {

// One task computes a tile of the result, packing one slab of b at a time.
constexpr size_t kTileRows = 192;
constexpr size_t kTileColumns = 64;
constexpr size_t kSlabDepth = 256;
/// Up to this many rows read b too few times to repay packing it.
constexpr size_t kFewRows = 12;
/// The fewest multiply-adds that are worth handing to another thread.
constexpr size_t kProductGrain = 16 * kGrain;

struct Tile {
  /// Of its first element in a, b and y.
  size_t a, b, y;
  size_t rows, columns;
  /// Of the whole matrices.
  size_t depth, width;
};

void multiply_floats(const KernelSet& set, const float* a, const float* b, float* y,
                     const Tile& tile, float* scratch) {
  const size_t panels = divide_up(tile.columns, kPanel);
  const bool ragged = tile.columns % kPanel != 0;
  float* packed = scratch;
  float* sums = packed + std::min(tile.depth, kSlabDepth) * panels * kPanel;
  FloatGemm gemm{.a_stride = tile.depth,
                 .b_stride = tile.width,
                 .panel_stride = kPanel,
                 .c = ragged ? sums : y,
                 .c_stride = ragged ? panels * kPanel : tile.width,
                 .rows = tile.rows,
                 .panels = panels};
  // With no depth at all, one call still has to write the zeros.
  for (size_t k = 0; k == 0 || k < tile.depth; k += kSlabDepth) {
    gemm.a = a + k;
    gemm.b = b + k * tile.width;
    gemm.depth = std::min(kSlabDepth, tile.depth - k);
    gemm.accumulate = k > 0;
    if (ragged || tile.rows > kFewRows) {
      set.vector->pack_panels(gemm.b, tile.width, gemm.depth, tile.columns, packed);
      gemm.b = packed;
      gemm.b_stride = kPanel;
      gemm.panel_stride = gemm.depth * kPanel;
    }
    set.floating->gemm(gemm);
  }
  for (size_t row = 0; ragged && row < tile.rows; ++row) {
    std::copy_n(sums + row * gemm.c_stride, tile.columns, y + row * tile.width);
  }
}

void multiply_integers(const Array& a, const Array& b, void* y, const Tile& tile) {
  for (size_t row = 0; row < tile.rows; ++row) {
    int64_t sums[kTileColumns] = {};
    for (size_t k = 0; k < tile.depth; ++k) {
      int64_t left = 0;
      int64_t right[kTileColumns];
      widen(a.type, a.data, tile.a + row * tile.depth + k, 1, &left);
      widen(a.type, b.data, tile.b + k * tile.width, tile.columns, right);
      for (size_t n = 0; n < tile.columns; ++n) {
        const uint64_t product = static_cast<uint64_t>(left) * static_cast<uint64_t>(right[n]);
        sums[n] = static_cast<int64_t>(static_cast<uint64_t>(sums[n]) + product);
      }
    }
    narrow(a.type, sums, tile.columns, y, tile.y + row * tile.width);
  }
}

/// Which matrix of `x` goes into matrix `index` of its product with `other`.
size_t matrix_of(const Array& x, const Array& other, size_t index) {
  size_t matrix = 0;
  size_t stride = 1;
  for (size_t axis = x.shape.size() - 2; axis-- > 0;) {
    const auto size = static_cast<size_t>(x.shape[axis]);
    matrix += index % size * stride;
    stride *= size;
    index /= std::max(size, static_cast<size_t>(other.shape[axis]));
  }
  return matrix;
}

}  // namespace

size_t matmul_scratch(size_t rows, size_t depth, size_t columns) {
  return (std::min(depth, kSlabDepth) + std::min(rows, kTileRows)) *
         round_up(std::min(columns, kTileColumns), kPanel) * sizeof(float);
}

void matmul(const Context& context, const Array& a, const Array& b, void* y) {
  const size_t rank = a.shape.size();
  const auto height = static_cast<size_t>(a.shape[rank - 2]);
  const auto depth = static_cast<size_t>(a.shape[rank - 1]);
  const auto width = static_cast<size_t>(b.shape[rank - 1]);
  size_t matrices = 1;
  for (size_t axis = 0; axis + 2 < rank; ++axis) {
    matrices *= static_cast<size_t>(std::max(a.shape[axis], b.shape[axis]));
  }
  const size_t down = divide_up(height, kTileRows);
  const size_t across = divide_up(width, kTileColumns);
  const size_t area = std::min(height, kTileRows) * std::min(width, kTileColumns);
  const size_t grain = kProductGrain / area / (depth + 1) + 1;

  context.parallel_ranges(
      matrices * down * across, grain, [&](size_t begin, size_t end, std::byte* scratch) {
        for (size_t index = begin; index < end; ++index) {
          const size_t column = index % across * kTileColumns;
          const size_t row = index / across % down * kTileRows;
          const size_t matrix = index / across / down;
          const Tile tile{.a = (matrix_of(a, b, matrix) * height + row) * depth,
                          .b = matrix_of(b, a, matrix) * depth * width + column,
                          .y = (matrix * height + row) * width + column,
                          .rows = std::min(kTileRows, height - row),
                          .columns = std::min(kTileColumns, width - column),
                          .depth = depth,
                          .width = width};
          if (a.type == Element::Float32) {
            multiply_floats(*context.kernels, static_cast<const float*>(a.data) + tile.a,
                            static_cast<const float*>(b.data) + tile.b,
                            static_cast<float*>(y) + tile.y, tile,
                            reinterpret_cast<float*>(scratch));
          } else {
            multiply_integers(a, b, y, tile);
          }
        }
      });
}

}  // namespace rt::kernels
