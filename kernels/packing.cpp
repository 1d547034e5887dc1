#include "kernels/packing.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace rt::kernels {
namespace {

uint64_t padded(uint64_t size, uint64_t step) { return (size + step - 1) / step * step; }

/// Whether both int16 lanes of a run of weights stay in range for every uint8 input.
bool lanes_fit(const int8_t* run, size_t count) {
  std::array<int, 2> positive{};
  std::array<int, 2> negative{};
  for (size_t i = 0; i < count; ++i) (run[i] > 0 ? positive : negative)[i / 2 % 2] += run[i];
  return std::max(positive[0], positive[1]) <= 128 && std::min(negative[0], negative[1]) >= -128;
}

bool row_fits(const int8_t* row, size_t k, size_t headroom) {
  for (size_t i = 0; i < k; i += headroom) {
    if (!lanes_fit(row + i, std::min(headroom, k - i))) return false;
  }
  return true;
}

}  // namespace

uint64_t packed_nk16n4k_bytes(uint64_t n, uint64_t k) {
  return padded(n, kPanel) * padded(k, kDepthStep);
}

uint64_t packed_nk16n_elements(uint64_t n, uint64_t k) { return padded(n, kPanel) * k; }

void pack_nk16n4k(const int8_t* w, size_t n, size_t k, int8_t* out) {
  if (k == 0) return;
  const auto depth = static_cast<size_t>(padded(k, kDepthStep));
  std::fill_n(out, static_cast<size_t>(packed_nk16n4k_bytes(n, k)), int8_t{0});
  for (size_t row = 0; row < n; ++row) {
    int8_t* first = out + row / kPanel * kPanel * depth + row % kPanel * 4;
    for (size_t i = 0; i < k; ++i) first[i / 4 * 4 * kPanel + i % 4] = w[row * k + i];
  }
}

void pack_nk16n4k4b(const int8_t* w, size_t n, size_t k, uint8_t* out) {
  if (k == 0) return;
  const auto depth = static_cast<size_t>(padded(k, kDepthStep));
  std::fill_n(out, static_cast<size_t>(packed_nk16n4k_bytes(n, k) / 2), uint8_t{0x88});
  for (size_t row = 0; row < n; ++row) {
    uint8_t* first = out + row / kPanel * kPanel * depth / 2 + row % kPanel * 4;
    for (size_t i = 0; i < k; ++i) {
      first[i / 8 * 4 * kPanel + i % 4] ^= static_cast<uint8_t>((w[row * k + i] & 15) << (i & 4));
    }
  }
}

void pack_nk16n(const void* w, size_t n, size_t k, size_t element_bytes, void* out) {
  const auto* from = static_cast<const std::byte*>(w);
  auto* to = static_cast<std::byte*>(out);
  std::fill_n(to, static_cast<size_t>(packed_nk16n_elements(n, k)) * element_bytes, std::byte{0});
  for (size_t row = 0; row < n; ++row) {
    for (size_t i = 0; i < k; ++i) {
      const size_t place = (row / kPanel * k + i) * kPanel + row % kPanel;
      std::memcpy(to + place * element_bytes, from + (row * k + i) * element_bytes, element_bytes);
    }
  }
}

int headroom_of(const int8_t* w, size_t n, size_t k) {
  // A headroom implies the smaller ones, so a row that fails never sends us back to earlier rows.
  size_t headroom = 16;
  for (size_t row = 0; row < n; ++row) {
    while (!row_fits(w + row * k, k, headroom)) {
      if (headroom == 4) return 0;
      headroom /= 2;
    }
  }
  return static_cast<int>(headroom);
}

}  // namespace rt::kernels
