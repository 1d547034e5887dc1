// An .rtm file is this header, its FlatBuffers graphs, and the weight section. The weights lie
// outside the FlatBuffer so that a model may pass 2 GB. All numbers are little-endian.
#pragma once

#include <array>
#include <cstdint>

namespace rt::schema {

inline constexpr std::array<char, 8> kMagic = {'\x89', 'R', 'T', 'M', '\r', '\n', '\x1a', '\n'};
/// The newest. A file has the lowest version that it needs: 2 added loops and further graphs.
inline constexpr uint32_t kFormatVersion = 2;
inline constexpr uint32_t kMaxGraphs = 256;

/// Of the weight section within the file.
inline constexpr uint64_t kWeightAlignment = 64;
/// Of every tensor within the arena, and every constant within the weight section.
inline constexpr uint64_t kTensorAlignment = 16;

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t format_version = 1;
  /// The first graph follows the header directly.
  uint32_t graph_bytes = 0;
  uint64_t weights_offset = 0;
  uint64_t weights_bytes = 0;
  /// Of the whole file; see content_hash.h.
  uint64_t content_hash = 0;
  /// Two hashes of the body, which is all that follows the header. Both are 0 in a file that lacks
  /// them. The first is what content_hash continues from, so a reader that has it can check the
  /// header alone. The second is much quicker to compute; runtime/core/hash.h defines it.
  uint64_t body_hash = 0;
  uint64_t body_checksum = 0;
  /// How many graphs follow the first, each after a GraphPrefix that is aligned as a tensor is.
  uint32_t more_graphs = 0;
  uint32_t reserved = 0;
};
static_assert(sizeof(Header) == 64);

struct GraphPrefix {
  uint32_t graph_bytes = 0;
  std::array<uint32_t, 3> reserved = {};
};
static_assert(sizeof(GraphPrefix) == kTensorAlignment);

}  // namespace rt::schema
