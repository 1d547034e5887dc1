#include "runtime/tasks/image/fill.h"

#include <algorithm>
#include <type_traits>

#include "runtime/core/base/error.h"
#include "runtime/tasks/image/fit.h"
#include "runtime/tasks/image/frame.h"

namespace rt::image {
namespace {

/// The grey that detectors are usually trained with.
constexpr uint8_t kLetterboxGrey = 114;

using Bytes = std::array<uint8_t, kBandRows>;

/// By BT.601, as Pillow does.
Bytes grey_of(const Colours& colours) {
  Bytes grey;
  for (size_t row = 0; row < kBandRows; ++row) {
    const int sum =
        19595 * colours.red[row] + 38470 * colours.green[row] + 7471 * colours.blue[row];
    grey[row] = static_cast<uint8_t>((sum + 32768) >> 16);
  }
  return grey;
}

/// One image of a tensor.
template <class T>
class Target {
 public:
  Target(T* elements, Extent size, size_t channels, const Preprocessing& steps)
      : elements_(elements),
        steps_(steps),
        channels_(channels),
        pixel_step_(steps.channels_first ? 1 : channels),
        row_step_(static_cast<size_t>(size.width) * pixel_step_),
        channel_step_(steps.channels_first ? static_cast<size_t>(size.height) * row_step_ : 1) {}

  /// Writes `rows` pixels downward from (x, y).
  void put(int64_t x, int64_t y, size_t rows, const Colours& colours) const {
    T* pixel =
        elements_ + static_cast<size_t>(y) * row_step_ + static_cast<size_t>(x) * pixel_step_;
    if (channels_ == 1) return put_channel(pixel, 0, rows, grey_of(colours));
    put_channel(pixel, 0, rows, steps_.bgr ? colours.blue : colours.red);
    put_channel(pixel, 1, rows, colours.green);
    put_channel(pixel, 2, rows, steps_.bgr ? colours.red : colours.blue);
  }

 private:
  void put_channel(T* pixel, size_t channel, size_t rows, const Bytes& bytes) const {
    std::array<T, kBandRows> values;
    if constexpr (std::is_same_v<T, float>) {
      for (size_t row = 0; row < kBandRows; ++row) {
        values[row] = (bytes[row] / 255.0F - steps_.mean[channel]) / steps_.deviation[channel];
      }
    } else {
      values = bytes;
    }
    pixel += channel * channel_step_;
    for (size_t row = 0, step = row_step_; row < rows; ++row) pixel[row * step] = values[row];
  }

  T* elements_;
  const Preprocessing& steps_;
  size_t channels_, pixel_step_, row_step_, channel_step_;
};

size_t rows_in_band(int64_t top, int64_t end) {
  return std::min(kBandRows, static_cast<size_t>(end - top));
}

template <class T>
void draw_bar(const Target<T>& target, int64_t left, int64_t right, int64_t top, int64_t bottom) {
  Bytes grey;
  grey.fill(kLetterboxGrey);
  for (int64_t y = top; y < bottom; y += kBandRows) {
    for (int64_t x = left; x < right; ++x) {
      target.put(x, y, rows_in_band(y, bottom), {grey, grey, grey});
    }
  }
}

template <class T>
Placement fill_as(const Frame& frame, const Preprocessing& steps, const Shape& shape, T* elements) {
  const size_t rank = shape.rank();
  const Extent size = {shape[steps.height_axis(rank)], shape[steps.height_axis(rank) + 1]};
  const Target<T> target(elements, size, static_cast<size_t>(shape[steps.channel_axis(rank)]),
                         steps);
  const Layout layout = lay_out({frame.height, frame.width}, size, steps);
  const auto& [rows, columns, top, left] = layout;

  for (int64_t y = 0; y < rows.count; y += kBandRows) {
    FrameBand band(frame, rows, columns, y);
    for (int64_t x = 0; x < columns.count; ++x) {
      target.put(left + x, top + y, rows_in_band(y, rows.count), band.column(x));
    }
  }
  draw_bar(target, 0, size.width, 0, top);
  draw_bar(target, 0, size.width, top + rows.count, size.height);
  draw_bar(target, 0, left, 0, size.height);
  draw_bar(target, left + columns.count, size.width, 0, size.height);

  const auto one = static_cast<size_t>(shape.elements(rank - 3));
  for (size_t at = one; at < static_cast<size_t>(shape.elements()); at += one) {
    std::copy_n(elements, one, elements + at);
  }
  return placement_of(layout, size);
}

}  // namespace

Status check_tensor(DType dtype, const Shape& shape, const Preprocessing& steps) {
  RT_REQUIRE(dtype == DType::Float32 || dtype == DType::UInt8,
             "an image cannot fill an input of {}; convert the model with --camera-input", dtype);
  const size_t rank = shape.rank();
  RT_REQUIRE(rank == 3 || rank == 4, "an image cannot have the shape {}", shape);
  const int64_t channels = shape[steps.channel_axis(rank)];
  const auto [least, most] =
      std::minmax(shape[steps.height_axis(rank)], shape[steps.height_axis(rank) + 1]);
  RT_REQUIRE((channels == 1 || channels == 3) && least >= 1 && most <= kMaxSide,
             "an image cannot have the shape {}: it needs 1 or 3 channels, and sides from 1 to {}",
             shape, kMaxSide);
  return {};
}

Placement fill(const Frame& frame, const Preprocessing& steps, DType dtype, const Shape& shape,
               void* elements) {
  return dtype == DType::UInt8 ? fill_as(frame, steps, shape, static_cast<uint8_t*>(elements))
                               : fill_as(frame, steps, shape, static_cast<float*>(elements));
}

}  // namespace rt::image
