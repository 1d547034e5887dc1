// A session's memory on a target, by the runtime's own planning with the target's sizes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "runtime/tool/embed/families.h"

namespace rt::embed {

struct SessionKind {
  bool bare_metal = true;
  /// From 1 to kMaxThreads.
  size_t threads = 1;
  bool keep_inputs = true;
  /// Whether to add the handle of the C API.
  bool for_c = false;
};

/// Bytes for each width of a pointer. Zero where the model is too large for it.
struct Memory {
  /// A constant expression of C and C++, which leaves the choice to the target's compiler.
  std::string expression() const;

  uint64_t on_32_bits, on_64_bits;
};

/// Enough for a verified file with any set of the family.
Memory memory_of(std::span<const std::byte> file, const Family& family, const SessionKind& kind);

}  // namespace rt::embed
