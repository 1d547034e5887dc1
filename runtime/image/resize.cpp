#include "runtime/image/resize.h"

#include <algorithm>

namespace rt::image {
namespace {

constexpr int kFractionBits = 16;

/// The triangle of weights under one target pixel. It reaches one pixel of the coarser grid to each
/// side. Positions count in 1 / (2 × scaled) of a source pixel, which makes every centre whole.
class Taps {
 public:
  Taps(const Axis& axis, int64_t index)
      : half_pixel_(axis.scaled),
        centre_((2 * (axis.first + index) + 1) * axis.source),
        reach_(2 * std::max(axis.source, axis.scaled)),
        begin_(std::max<int64_t>((centre_ - reach_ + half_pixel_) / (2 * half_pixel_), 0)),
        end_(std::min((centre_ + reach_ + half_pixel_) / (2 * half_pixel_), axis.source)) {
    for (size_t i = begin(); i < end(); ++i) total_ += weight(i);
  }

  size_t begin() const { return static_cast<size_t>(begin_); }
  size_t end() const { return static_cast<size_t>(end_); }
  uint64_t total() const { return total_; }
  uint64_t weight(size_t pixel) const {
    const int64_t offset = (2 * static_cast<int64_t>(pixel) + 1) * half_pixel_ - centre_;
    return static_cast<uint64_t>(reach_ - std::max(offset, -offset));
  }

 private:
  int64_t half_pixel_, centre_, reach_, begin_, end_;
  uint64_t total_ = 0;
};

/// Gives the weighted mean of source rows, in fixed point.
void blend_rows(const Resize& job, const Taps& taps, std::span<uint32_t> blend) {
  std::ranges::fill(blend, 0);
  // Rounding the running sum makes the shares add up to exactly one.
  uint64_t sum = 0;
  uint32_t shared = 0;
  for (size_t y = taps.begin(); y < taps.end(); ++y) {
    sum += taps.weight(y);
    const auto share = static_cast<uint32_t>((sum << kFractionBits) / taps.total()) - shared;
    shared += share;
    const uint8_t* row = job.source + y * job.source_stride;
    for (size_t i = 0; i < blend.size(); ++i) blend[i] += share * row[i];
  }
}

}  // namespace

void resize(const Resize& job, std::span<uint32_t> scratch) {
  for (int64_t y = 0; y < job.rows.count; ++y) {
    blend_rows(job, Taps(job.rows, y), scratch);
    uint8_t* target = job.target + static_cast<size_t>(y) * job.target_stride;
    for (int64_t x = 0; x < job.columns.count; ++x) {
      const Taps taps(job.columns, x);
      const uint64_t one = taps.total() << kFractionBits;
      for (size_t channel = 0; channel < job.channels; ++channel) {
        uint64_t sum = one / 2;
        for (size_t i = taps.begin(); i < taps.end(); ++i) {
          sum += taps.weight(i) * scratch[i * job.channels + channel];
        }
        *target++ = static_cast<uint8_t>(sum / one);
      }
    }
  }
}

}  // namespace rt::image
