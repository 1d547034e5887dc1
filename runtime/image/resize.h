// Bilinear resizing with antialiasing, within a step of Pillow's. It uses integers alone and no
// heap, so a device gets the very pixels that calibration saw.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace rt::image {

/// The longest side of a source for which the sums cannot overflow.
constexpr int64_t kMaxSide = 65535;

/// What happens along the height or the width: `source` pixels are scaled to `scaled`, and of those
/// `count` are kept, from `first` on. All but `first` are positive.
struct Axis {
  int64_t source, scaled, first, count;
};

/// Pixels have `channels` interleaved bytes. Strides are the bytes from one row to the next.
struct Resize {
  Axis rows, columns;
  size_t channels;
  const uint8_t* source;
  size_t source_stride;
  uint8_t* target;
  size_t target_stride;
};

/// `scratch` has an element for each byte of a source row: columns.source × channels.
void resize(const Resize& job, std::span<uint32_t> scratch);

}  // namespace rt::image
