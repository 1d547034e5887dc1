#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace rt::schema {

/// Continues a hash, which starts from 0, over bytes whose count is a multiple of 8. Each step can
/// be undone, so damage within one word always shows. It is no defence against forgery.
inline uint64_t content_hash(uint64_t hash, std::span<const std::byte> bytes) {
  for (size_t i = 0; i + sizeof(uint64_t) <= bytes.size(); i += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[i], sizeof(word));
    hash = (std::rotl(hash, 29) ^ word) * 0x9e3779b97f4a7c15 + 1;
  }
  return hash;
}

}  // namespace rt::schema
