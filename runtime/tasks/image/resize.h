// Bilinear resizing with antialiasing, within a step of Pillow's. It uses integers alone and no
// heap, so a device gets the very pixels that calibration saw.
//
// Both passes are weighted sums of contiguous arrays, which compilers vectorize for any CPU. The
// first blends source rows into a band of target rows. The band is then transposed, so that the
// second blends whole columns of it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace rt::image {

/// The longest side of a source or a target for which the sums cannot overflow.
constexpr int64_t kMaxSide = 65535;
constexpr size_t kMaxChannels = 4;
/// How many target rows are made at a time.
constexpr size_t kBandRows = 8;

/// What happens along the height or the width: `source` pixels are scaled to `scaled`, and of those
/// `count` are kept, from `first` on. All but `first` are positive.
struct Axis {
  int64_t source, scaled, first, count;
};

/// Samples of `channels` interleaved bytes, each of which covers `step` pixels each way.
struct Plane {
  const uint8_t* samples;
  size_t stride;
  size_t channels;
  int64_t step = 1;
};

/// One target pixel from each row of a band, as [channel][row], in 256ths of a step.
using Column = std::array<uint16_t, kMaxChannels * kBandRows>;

class Taps;

/// The kept rows of a resized plane from `top` on. Rows past the last are undefined.
class Band {
 public:
  Band(const Plane& plane, const Axis& rows, const Axis& columns, int64_t top)
      : plane_(plane), rows_(rows), columns_(columns), top_(top) {}

  /// Fastest from left to right.
  Column column(int64_t x);

 private:
  static constexpr size_t kWindowBytes = 512;

  template <class Sum, size_t kChannels>
  Column blend_columns(Taps taps);
  void move_window(size_t begin);

  Plane plane_;
  Axis rows_, columns_;
  int64_t top_;
  /// The source columns from `begin_` up to `end_` after the first pass, as [column][channel][row].
  std::array<uint16_t, kWindowBytes * kBandRows> window_;
  size_t begin_ = 0, end_ = 0;
};

}  // namespace rt::image
