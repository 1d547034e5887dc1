// Camera frames and photos as a model's input. Link rt::image.
//
// Resizing is bilinear with antialiasing, in integers, and is the code that `convert` calibrates
// with. It gives the same bytes on every CPU, uses no heap, and reads nothing outside a frame.
#pragma once

#include <cstddef>
#include <cstdint>

#include "rt/model.h"
#include "rt/session.h"
#include "rt/status.h"

namespace rt {

/// The order of a pixel's bytes in memory. Alpha is ignored.
enum class PixelFormat {
  Rgb,
  Bgr,
  Rgba,
  Bgra,
  Grey,
  /// A plane of Y, and one with a U and a V for each 2×2 pixels. BT.601, with Y from 16 to 235.
  Nv12,
  /// The same with Y from 0 to 255, as in JPEG and from Android's cameras.
  Nv12FullRange,
};

/// Pixels that the caller owns, in rows from the top. A side has from 1 to 65535.
struct Frame {
  const uint8_t* pixels = nullptr;
  int width = 0, height = 0;
  PixelFormat format = PixelFormat::Rgb;
  /// The bytes from one row to the next; 0 if the rows have no padding.
  size_t stride = 0;
  /// For NV12: (height + 1) / 2 rows of (width + 1) / 2 pairs. If null, they follow the rows of Y.
  const uint8_t* chroma = nullptr;
  /// 0 for the stride of Y, rounded up to an even number.
  size_t chroma_stride = 0;
};

/// How a frame gets the input's proportions.
enum class Fit {
  /// As `convert --resize` said; without a model, Crop.
  Default,
  /// Covers the input, and keeps the centre.
  Crop,
  Stretch,
  /// Keeps the whole frame, centred between grey bars.
  Letterbox,
};

/// Where a frame went. Coordinates count pixels from the top left corner; multiply those that run
/// from 0 to 1 by `width` and `height` first. A point on a letterbox's bar lies outside the frame.
struct Placement {
  /// Of the input.
  int width = 0, height = 0;
  float scale_x = 1, scale_y = 1, offset_x = 0, offset_y = 0;

  float frame_x(float input_x) const { return input_x * scale_x + offset_x; }
  float frame_y(float input_y) const { return input_y * scale_y + offset_y; }
};

struct ImageOptions {
  Fit fit = Fit::Default;
};

/// Fills the image input of a session whose model was converted with --camera-input, or at
/// least with --resize, --mean, --std or --bgr. A call that fails changes nothing.
Result<Placement> set_image(Session& session, const Frame& frame, const ImageOptions& options = {});

/// Dense rows of RGB (3 channels) or grey (1) that the caller owns.
struct Canvas {
  uint8_t* pixels = nullptr;
  int width = 0, height = 0, channels = 3;
};

/// The same without a session. For a crop, `short_side` is what the frame's short side is scaled
/// to first, as in `--resize crop:256`.
Result<Placement> resize_frame(const Frame& frame, const Canvas& canvas, Fit fit = Fit::Default,
                               int short_side = 0);

}  // namespace rt
