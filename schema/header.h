// An .rtm file is this header, the FlatBuffers graph, and the weight section. The weights lie
// outside the FlatBuffer so that a model may pass 2 GB. All numbers are little-endian.
#pragma once

#include <array>
#include <cstdint>

namespace rt::schema {

inline constexpr std::array<char, 8> kMagic = {'\x89', 'R', 'T', 'M', '\r', '\n', '\x1a', '\n'};
inline constexpr uint32_t kFormatVersion = 1;

/// Of the weight section within the file.
inline constexpr uint64_t kWeightAlignment = 64;
/// Of every tensor within the arena, and every constant within the weight section.
inline constexpr uint64_t kTensorAlignment = 16;

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t format_version = kFormatVersion;
  /// The graph follows the header directly.
  uint32_t graph_bytes = 0;
  uint64_t weights_offset = 0;
  uint64_t weights_bytes = 0;
  /// Of the whole file; see content_hash.h.
  uint64_t content_hash = 0;
  std::array<uint64_t, 3> reserved = {};
};
static_assert(sizeof(Header) == 64);

}  // namespace rt::schema
