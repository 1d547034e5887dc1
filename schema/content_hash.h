#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "schema/header.h"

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

/// What Header::content_hash holds: the hash of all bytes after the header, continued over the
/// header with that field zeroed. The header comes last so that a writer can stream the rest.
inline uint64_t finish_hash(uint64_t hash, Header header) {
  header.content_hash = 0;
  return content_hash(hash, std::as_bytes(std::span(&header, 1)));
}

}  // namespace rt::schema
