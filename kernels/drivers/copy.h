// Copies between two strided views of one shape. Transposing, slicing, broadcasting, joining and
// padding are all this.
#pragma once

#include <array>
#include <cstddef>

#include "kernels/context.h"

namespace rt::kernels {

struct StridedCopy {
  static constexpr size_t kMaxAxes = 8;
  struct Axis {
    size_t size = 1;
    /// In bytes. A step in the source may be zero or negative.
    ptrdiff_t from_step = 0, to_step = 0;
  };

  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  size_t element_bytes = 1;
  size_t rank = 0;
  /// Outermost first, as the destination has them.
  std::array<Axis, kMaxAxes> axes{};
};

void copy(const Context& context, const StridedCopy& job);

}  // namespace rt::kernels
