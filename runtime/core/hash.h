// Finds changed bytes in a file. Each step of schema::content_hash() waits for the one before it,
// which is several times slower than memory. So a file also holds a checksum whose blocks, and the
// lanes within each, are independent: vectors and threads can share the work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/kernel_set.h"

namespace rt {

inline constexpr size_t kChecksumBlockBytes = size_t{1} << 20;

/// Header::body_checksum is the wrapping sum of these over the blocks of the body, of which the
/// last may be short. Damage within one 32-bit word always shows. Every set gives the same value.
uint64_t block_checksum(const kernels::KernelSet& set, size_t index,
                        std::span<const std::byte> block);

/// Whether a file whose header is well formed is as it was written. `on_threads` allows threads,
/// which a large file repays.
bool hash_matches(std::span<const std::byte> file, bool on_threads);

}  // namespace rt
