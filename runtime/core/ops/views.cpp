#include "runtime/core/ops/views.h"

namespace rt::ops {

static_assert(kernels::StridedCopy::kMaxAxes == kMaxRank);

Sizes sizes_as_shape(const Signature& node) {
  Sizes shape;
  for (size_t i = 0; i < node.size_count() && shape.valid(); ++i) shape.push_back(node.size(i));
  return shape;
}

kernels::StridedCopy block_copy(const Operand& from, const Operand& to, const Shape& shape) {
  const size_t bytes = size_of(to.dtype);
  kernels::StridedCopy job = {from.as<std::byte>(), to.as<std::byte>(), bytes, shape.rank()};
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    job.axes[axis] = {static_cast<size_t>(shape[axis]),
                      static_cast<ptrdiff_t>(from.elements(axis + 1) * bytes),
                      static_cast<ptrdiff_t>(to.elements(axis + 1) * bytes)};
  }
  return job;
}

}  // namespace rt::ops
