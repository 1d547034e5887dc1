// The sizes of a session's structures, stated so that a desktop can work out the memory for a
// target. Each is checked by a static_assert where the target's compiler knows the structure.
#pragma once

#include <cstddef>

namespace rt {

struct PartBytes {
  /// The session's own object, and what the C API puts before it.
  size_t object, handle;
  /// For each node, if steps are kept, and for each tensor.
  size_t step, shape, place;
};

/// Exact for the ABIs of ARM and x86-64, but that `object` is rounded up as a session does.
constexpr PartBytes most_part_bytes(size_t pointer_bytes) {
  return {.object = pointer_bytes == 4 ? size_t{192} : size_t{384},
          .handle = 8 * pointer_bytes - 1,
          .step = 40 * pointer_bytes + 40,
          .shape = 72,
          .place = 2 * pointer_bytes};
}

inline constexpr PartBytes kMostPartBytes = most_part_bytes(sizeof(void*));

}  // namespace rt
