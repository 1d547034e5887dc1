#include "runtime/tasks/image/resize.h"

#include <algorithm>

namespace rt::image {

/// The triangle of weights under one target pixel. It reaches one sample of the coarser grid to
/// each side. Positions count in 1 / (2 × scaled) of a source pixel, which makes every centre
/// whole.
class Taps {
 public:
  Taps(const Axis& axis, int64_t step, int64_t index)
      : half_sample_(axis.scaled * step),
        centre_((2 * (axis.first + index) + 1) * axis.source),
        reach_(2 * std::max(axis.source, half_sample_)),
        begin_(sample_at(std::max<int64_t>(centre_ - reach_, 0))),
        end_(std::min(sample_at(centre_ + reach_),
                      static_cast<size_t>(axis.source + step - 1) / static_cast<size_t>(step))) {
    uint64_t total = 0;
    for (size_t i = begin_; i < end_; ++i) total += weight(i);
    per_weight_ = (uint64_t{UINT16_MAX} << kFractionBits) / total;
  }

  size_t begin() const { return begin_; }
  size_t end() const { return end_; }
  size_t count() const { return end_ - begin_; }

  /// Must be called for each sample in turn. Rounding the running sum makes the shares add up to
  /// exactly UINT16_MAX.
  uint16_t next_share(size_t sample) {
    const uint64_t before = sum_ >> kFractionBits;
    sum_ += weight(sample) * per_weight_;
    return static_cast<uint16_t>((sum_ >> kFractionBits) - before);
  }

 private:
  static constexpr int kFractionBits = 47;

  size_t sample_at(int64_t position) const {
    return static_cast<size_t>((position + half_sample_) / (2 * half_sample_));
  }
  uint64_t weight(size_t sample) const {
    const int64_t offset = (2 * static_cast<int64_t>(sample) + 1) * half_sample_ - centre_;
    return static_cast<uint64_t>(reach_ - std::max(offset, -offset));
  }

  int64_t half_sample_, centre_, reach_;
  size_t begin_, end_;
  uint64_t per_weight_ = 0;
  uint64_t sum_ = uint64_t{1} << (kFractionBits - 1);
};

namespace {

/// A sum of 16 bits takes the upper half of each product, and so loses up to 1/256 of a step for
/// each tap. With more taps than this, sums have 32 bits.
constexpr size_t kMostShortTaps = 48;

template <class Sum>
constexpr int kSumShift = sizeof(Sum) == 2 ? 0 : 16;

template <class Sum>
Sum product(uint16_t value, uint16_t share) {
  return static_cast<Sum>((uint32_t{value} * share) >> (16 - kSumShift<Sum>));
}

uint16_t widened(uint8_t byte) { return static_cast<uint16_t>(byte << 8); }

/// The first pass, for `count` bytes of each source row from `offset` on.
template <class Sum>
void blend_rows(const Plane& plane, Taps taps, size_t offset, size_t count, Sum* __restrict sums) {
  std::fill_n(sums, count, 0);
  // Two rows at a time halve the traffic to the sums.
  for (size_t y = taps.begin(); y < taps.end(); y += 2) {
    const bool pair = y + 1 < taps.end();
    const uint8_t* upper = plane.samples + y * plane.stride + offset;
    const uint8_t* lower = pair ? upper + plane.stride : upper;
    const uint16_t of_upper = taps.next_share(y);
    const uint16_t of_lower = pair ? taps.next_share(y + 1) : 0;
    for (size_t i = 0; i < count; ++i) {
      sums[i] +=
          product<Sum>(widened(upper[i]), of_upper) + product<Sum>(widened(lower[i]), of_lower);
    }
  }
}

}  // namespace

void Band::move_window(size_t begin) {
  const size_t needed = Taps(columns_, plane_.step, columns_.count - 1).end();
  begin_ = begin;
  end_ = std::min(begin + kWindowBytes / plane_.channels, needed);
  const size_t offset = begin_ * plane_.channels;
  const size_t count = (end_ - begin_) * plane_.channels;

  uint16_t lines[kBandRows][kWindowBytes];
  for (size_t row = 0; row < kBandRows; ++row) {
    const Taps taps(rows_, plane_.step, std::min(top_ + static_cast<int>(row), rows_.count - 1));
    if (taps.count() <= kMostShortTaps) {
      blend_rows(plane_, taps, offset, count, lines[row]);
    } else {
      uint32_t sums[kWindowBytes];
      blend_rows(plane_, taps, offset, count, sums);
      for (size_t i = 0; i < count; ++i) lines[row][i] = static_cast<uint16_t>(sums[i] >> 16);
    }
  }
  for (size_t i = 0; i < count; ++i) {
#pragma GCC unroll 8
    for (size_t row = 0; row < kBandRows; ++row) window_[i * kBandRows + row] = lines[row][i];
  }
}

template <class Sum, size_t kChannels>
Column Band::blend_columns(Taps taps) {
  constexpr size_t kCount = kChannels * kBandRows;
  Sum sums[kCount] = {};
  for (size_t x = taps.begin(); x < taps.end();) {
    if (x < begin_ || x >= end_) move_window(x);
    for (const size_t end = std::min(taps.end(), end_); x < end; ++x) {
      const uint16_t share = taps.next_share(x);
      const uint16_t* values = &window_[(x - begin_) * kCount];
// Unrolled first, this loop would not be vectorized.
#pragma GCC unroll 1
      for (size_t i = 0; i < kCount; ++i) sums[i] += product<Sum>(values[i], share);
    }
  }
  Column column = {};
  for (size_t i = 0; i < kCount; ++i) column[i] = static_cast<uint16_t>(sums[i] >> kSumShift<Sum>);
  return column;
}

Column Band::column(int64_t x) {
  static constexpr Column (Band::*kBlends[kMaxChannels][2])(Taps) = {
      {&Band::blend_columns<uint16_t, 1>, &Band::blend_columns<uint32_t, 1>},
      {&Band::blend_columns<uint16_t, 2>, &Band::blend_columns<uint32_t, 2>},
      {&Band::blend_columns<uint16_t, 3>, &Band::blend_columns<uint32_t, 3>},
      {&Band::blend_columns<uint16_t, 4>, &Band::blend_columns<uint32_t, 4>}};
  const Taps taps(columns_, plane_.step, x);
  // Moving before these taps, not amid them, spares the next column a move back.
  if (taps.end() > end_) move_window(taps.begin());
  return (this->*kBlends[plane_.channels - 1][taps.count() > kMostShortTaps ? 1 : 0])(taps);
}

}  // namespace rt::image
