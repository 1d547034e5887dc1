// Places buffers with known lifetimes in one block of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace rt::converter {

struct Buffer {
  uint64_t bytes = 0;
  /// The steps between which it is live, both included.
  size_t first = 0, last = 0;
  uint64_t offset = 0;
};

/// The most bytes that are live at one step.
uint64_t peak_bytes(std::span<const Buffer> buffers);

/// Sets the offsets so that no two live buffers overlap, and gives the bytes that they span.
uint64_t place_buffers(std::span<Buffer> buffers);

/// Large tensors start on a cache line. Small ones are not worth the gaps.
uint64_t alignment_for(uint64_t bytes);
uint64_t round_up(uint64_t bytes, uint64_t alignment);

}  // namespace rt::converter
