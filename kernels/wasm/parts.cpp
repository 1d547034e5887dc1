// These avoid memory.copy, for which a host calls out of the module.
#include "kernels/wasm/parts.h"

#include <cstdint>

#include "kernels/inline.h"

namespace rt::kernels {

v128_t load_some_bytes(const void* from, size_t count) {
  if (count == sizeof(v128_t)) return wasm_v128_load(from);
  const auto* end = static_cast<const uint8_t*>(from) + count;
  uint64_t rest = 0;
  RT_UNROLL for (size_t size = 1; size < 8; size *= 2) {
    if ((count & size) == 0) continue;
    uint32_t piece = 0;
    end -= size;
    __builtin_memcpy(&piece, end, size);
    rest = rest << 8 * size | piece;
  }
  return count < 8 ? wasm_u64x2_make(rest, 0)
                   : wasm_u64x2_replace_lane(wasm_v128_load64_zero(from), 1, rest);
}

void store_some_bytes(void* to, v128_t x, size_t count) {
  if (count == sizeof(v128_t)) return wasm_v128_store(to, x);
  auto* next = static_cast<uint8_t*>(to);
  uint64_t rest = wasm_u64x2_extract_lane(x, 0);
  RT_UNROLL for (size_t size = 8; size > 0; size /= 2) {
    if ((count & size) == 0) continue;
    __builtin_memcpy(next, &rest, size);
    next += size;
    rest = size == 8 ? wasm_u64x2_extract_lane(x, 1) : rest >> 8 * size;
  }
}

}  // namespace rt::kernels
