// The layouts in which weights are stored, as schema/graph.fbs describes them. The converter packs;
// the runtime only checks sizes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rt::kernels {

/// Both layouts keep this many output channels side by side, as one panel.
inline constexpr size_t kPanel = 16;
/// NK16n4k pads K to a multiple of this.
inline constexpr size_t kDepthStep = 16;

uint64_t packed_nk16n4k_bytes(uint64_t n, uint64_t k);
uint64_t packed_nk16n_elements(uint64_t n, uint64_t k);

/// These read a dense matrix [n, k] and write all of `out`, the padding too.
void pack_nk16n4k(const int8_t* w, size_t n, size_t k, int8_t* out);
/// NK16n4k4b takes half the bytes of NK16n4k. Each weight is stored plus 8, and each 64 bytes hold
/// 128 bytes of NK16n4k: the first 64 in their low halves, and the others in their high halves.
void pack_nk16n4k4b(const int8_t* w, size_t n, size_t k, uint8_t* out);
void pack_nk16n(const void* w, size_t n, size_t k, size_t element_bytes, void* out);

/// The largest headroom of 16, 8, 4 and 0 that holds for a dense matrix [n, k].
int headroom_of(const int8_t* w, size_t n, size_t k);

}  // namespace rt::kernels
