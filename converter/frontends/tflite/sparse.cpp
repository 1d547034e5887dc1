#include "converter/frontends/tflite/sparse.h"

#include <algorithm>
#include <numeric>

#include "converter/error.h"
#include "converter/limits.h"

namespace rt::converter::tflite {
namespace {

using Positions = std::vector<int64_t>;

void require_sound(bool holds) {
  if (!holds) fail("its sparse layout is damaged; download or export the model again");
}

struct Axis {
  int64_t size = 0;
  /// In the dense tensor.
  int64_t stride = 0;
};

/// Those of the tensor, counted in blocks, and then those inside a block.
std::vector<Axis> axes_of(const file::SparsityParametersT& sparsity, const Shape& shape) {
  const std::vector<int>& order = sparsity.traversal_order;
  std::vector<int> all(shape.rank() + sparsity.block_map.size());
  std::iota(all.begin(), all.end(), 0);
  require_sound(sparsity.block_map.size() <= shape.rank() &&
                sparsity.dim_metadata.size() == order.size() &&
                std::ranges::is_permutation(order, all));
  std::vector<Axis> axes(shape.rank());
  int64_t stride = 1;
  for (size_t i = shape.rank(); i-- > 0; stride *= shape[i]) axes[i] = {shape[i], stride};
  for (const int cut : sparsity.block_map) {
    const auto level = std::ranges::find(order, std::ssize(axes)) - order.begin();
    const int64_t block = sparsity.dim_metadata[level]->dense_size;
    require_sound(cut >= 0 && std::cmp_less(cut, shape.rank()) && block > 0 &&
                  axes[cut].size % block == 0);
    const Axis whole = axes[cut];
    axes[cut] = {whole.size / block, whole.stride * block};
    axes.push_back({block, whole.stride});
  }
  return axes;
}

Positions numbers_in(const file::SparseIndexVectorUnion& vector) {
  const auto widened = [](const auto& list) { return Positions(list.begin(), list.end()); };
  if (const auto* list = vector.AsInt32Vector()) return widened(list->values);
  if (const auto* list = vector.AsUint16Vector()) return widened(list->values);
  if (const auto* list = vector.AsUint8Vector()) return widened(list->values);
  return {};
}

Positions dense_children(const Positions& parents, Axis axis) {
  Budget::require_memory(parents.size() * static_cast<uint64_t>(axis.size), sizeof(int64_t));
  Positions children;
  for (const int64_t parent : parents) {
    for (int64_t i = 0; i < axis.size; ++i) children.push_back(parent + i * axis.stride);
  }
  return children;
}

Positions listed_children(const Positions& parents, Axis axis,
                          const file::DimensionMetadataT& level) {
  const Positions segments = numbers_in(level.array_segments);
  const Positions indices = numbers_in(level.array_indices);
  Budget::spend_steps(segments.size() + indices.size());
  require_sound(segments.size() == parents.size() + 1 && segments.front() == 0 &&
                std::ranges::is_sorted(segments) && segments.back() == std::ssize(indices));
  Positions children;
  for (size_t row = 0; row < parents.size(); ++row) {
    require_sound(segments[row + 1] - segments[row] <= axis.size);
    for (int64_t i = segments[row]; i < segments[row + 1]; ++i) {
      require_sound(indices[i] >= 0 && indices[i] < axis.size);
      children.push_back(parents[row] + indices[i] * axis.stride);
    }
  }
  return children;
}

}  // namespace

Positions stored_positions(const file::SparsityParametersT& sparsity, const Shape& shape) {
  if (shape.elements() == 0) return {};
  const std::vector<Axis> axes = axes_of(sparsity, shape);
  Positions positions = {0};
  for (size_t i = 0; i < axes.size(); ++i) {
    const file::DimensionMetadataT& level = *sparsity.dim_metadata[i];
    const Axis axis = axes[sparsity.traversal_order[i]];
    if (level.format == file::DimensionType::DENSE) {
      require_sound(level.dense_size == axis.size);
      positions = dense_children(positions, axis);
    } else {
      require_sound(level.format == file::DimensionType::SPARSE_CSR);
      positions = listed_children(positions, axis, level);
    }
  }
  return positions;
}

Constant densified(const Constant& stored, const Positions& positions, const Shape& shape) {
  Constant dense(stored.dtype(), shape);
  const size_t width = size_of(stored.dtype());
  const std::span<const std::byte> from = stored.as<std::byte>();
  const std::span<std::byte> to = dense.as<std::byte>();
  for (size_t i = 0; i < positions.size(); ++i) {
    std::ranges::copy(from.subspan(i * width, width), &to[positions[i] * width]);
  }
  return dense;
}

}  // namespace rt::converter::tflite
