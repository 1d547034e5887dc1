#include "runtime/tasks/image/frame.h"

#include <algorithm>

#include "runtime/core/base/error.h"

namespace rt::image {
namespace {

bool is_nv12(PixelFormat format) {
  return format == PixelFormat::Nv12 || format == PixelFormat::Nv12FullRange;
}

/// In the first plane; 0 for a format that does not exist.
size_t channels_of(PixelFormat format) {
  switch (format) {
    case PixelFormat::Rgb:
    case PixelFormat::Bgr: return 3;
    case PixelFormat::Rgba:
    case PixelFormat::Bgra: return 4;
    case PixelFormat::Grey:
    case PixelFormat::Nv12:
    case PixelFormat::Nv12FullRange: return 1;
  }
  return 0;
}

size_t row_bytes(const Frame& frame) {
  return static_cast<size_t>(frame.width) * channels_of(frame.format);
}

size_t made_even(size_t bytes) { return bytes + bytes % 2; }

Plane first_plane(const Frame& frame) {
  return {frame.pixels, frame.stride != 0 ? frame.stride : row_bytes(frame),
          channels_of(frame.format)};
}

Plane chroma_plane(const Frame& frame) {
  const size_t stride = first_plane(frame).stride;
  const uint8_t* after_luma = frame.pixels + stride * static_cast<size_t>(frame.height);
  return {.samples = frame.chroma != nullptr ? frame.chroma : after_luma,
          .stride = frame.chroma_stride != 0 ? frame.chroma_stride : made_even(stride),
          .channels = 2,
          .step = 2};
}

std::array<uint8_t, kBandRows> rounded(const Column& column, size_t channel) {
  std::array<uint8_t, kBandRows> bytes;
  for (size_t row = 0; row < kBandRows; ++row) {
    bytes[row] = static_cast<uint8_t>((column[channel * kBandRows + row] + 128) >> 8);
  }
  return bytes;
}

/// BT.601, with factors in 4096ths.
struct Matrix {
  /// Black is at `black`; Y has `luma_steps` up to white, and U and V have `chroma_steps` each.
  constexpr Matrix(int32_t black_level, double luma_steps, double chroma_steps)
      : black(black_level),
        luma(factor(1, luma_steps)),
        red_of_v(factor(1.402, chroma_steps)),
        green_of_u(factor(0.344136, chroma_steps)),
        green_of_v(factor(0.714136, chroma_steps)),
        blue_of_u(factor(1.772, chroma_steps)) {}
  static constexpr int32_t factor(double gain, double steps) {
    return (static_cast<int32_t>(gain * 255 / steps * 8192) + 1) / 2;
  }

  int32_t black, luma, red_of_v, green_of_u, green_of_v, blue_of_u;
};

constexpr Matrix kVideoRange(16, 219, 224);
constexpr Matrix kFullRange(0, 255, 255);

Colours from_yuv(const Column& luma, const Column& chroma, const Matrix& matrix) {
  const auto byte = [](int32_t sum) {
    return static_cast<uint8_t>(std::min(std::max((sum + (1 << 19)) >> 20, 0), 255));
  };
  Colours colours;
  for (size_t row = 0; row < kBandRows; ++row) {
    const int32_t y = (luma[row] - matrix.black * 256) * matrix.luma;
    const int32_t u = chroma[row] - 128 * 256;
    const int32_t v = chroma[kBandRows + row] - 128 * 256;
    colours.red[row] = byte(y + matrix.red_of_v * v);
    colours.green[row] = byte(y - matrix.green_of_u * u - matrix.green_of_v * v);
    colours.blue[row] = byte(y + matrix.blue_of_u * u);
  }
  return colours;
}

}  // namespace

Status check_frame(const Frame& frame) {
  RT_REQUIRE(frame.pixels != nullptr, "the frame's pixels are null");
  RT_REQUIRE(channels_of(frame.format) != 0, "there is no pixel format {}",
             static_cast<int>(frame.format));
  RT_REQUIRE(
      std::min(frame.width, frame.height) >= 1 && std::max(frame.width, frame.height) <= kMaxSide,
      "the frame is {}x{}, but a side must be from 1 to {}", frame.width, frame.height, kMaxSide);
  const auto check_stride = [&](const char* name, size_t stride, size_t least) -> Status {
    RT_REQUIRE(stride >= least && stride <= PTRDIFF_MAX / static_cast<size_t>(frame.height),
               "the frame's {} is {}, but a row has {} bytes; give the bytes from one row down to "
               "the next, or 0",
               name, stride, least);
    return {};
  };
  RT_TRY(check_stride("stride", first_plane(frame).stride, row_bytes(frame)));
  if (!is_nv12(frame.format)) return {};
  return check_stride("chroma_stride", chroma_plane(frame).stride, made_even(row_bytes(frame)));
}

FrameBand::FrameBand(const Frame& frame, const Axis& rows, const Axis& columns, int64_t top)
    : format_(frame.format), pixels_(first_plane(frame), rows, columns, top) {
  if (is_nv12(format_)) chroma_.emplace(chroma_plane(frame), rows, columns, top);
}

Colours FrameBand::column(int64_t x) {
  const Column pixels = pixels_.column(x);
  if (chroma_) {
    return from_yuv(pixels, chroma_->column(x),
                    format_ == PixelFormat::Nv12 ? kVideoRange : kFullRange);
  }
  const auto first = rounded(pixels, 0);
  if (format_ == PixelFormat::Grey) return {first, first, first};
  if (format_ == PixelFormat::Bgr || format_ == PixelFormat::Bgra) {
    return {rounded(pixels, 2), rounded(pixels, 1), first};
  }
  return {first, rounded(pixels, 1), rounded(pixels, 2)};
}

}  // namespace rt::image
