// Camera frames and photos as a model's input, and its outputs as classes, boxes or a mask. Link
// rt::image. Nothing here uses the heap.
//
// Resizing is bilinear with antialiasing, in integers, and is the code that `convert` calibrates
// with. It gives the same bytes on every CPU, and reads nothing outside a frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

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
  int frame_width = 0, frame_height = 0;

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

/// What a model's outputs mean, as `convert` stored it.
enum class Task { None, Classify, Detect, Segment };

/// Fails if the metadata is damaged, or does not fit the outputs. Only the first graph of a file
/// has a task.
Result<Task> task_of(const Model& model);

/// The name of a class, which points into the model. Unlike Model::label(), it allows for labels
/// that leave out the background, and is empty if their number does not fit the classes.
std::string_view class_label(const Model& model, int class_index);

// The calls below read the outputs of the last run, whatever their type, for the first image of the
// batch. They fail if the model has another task, or if a number that they need is NaN.

struct Prediction {
  int class_index = 0;
  float probability = 0;
  std::string_view label;
};

/// Puts the likeliest classes into `best`, in descending order, and gives the part that it filled.
Result<std::span<Prediction>> top_classes(const Session& session, std::span<Prediction> best);

struct Detection {
  /// In pixels of the frame, and clipped to it.
  float left = 0, top = 0, right = 0, bottom = 0;
  int class_index = 0;
  float probability = 0;
  std::string_view label;
};

struct DetectOptions {
  /// A box needs a greater probability. By default 0.25 for the YOLO layouts, and else 0.5.
  std::optional<float> threshold;
  /// Where the layout needs non-maximum suppression, a box is dropped if its intersection over
  /// union with a better one of its class is greater than this.
  float iou = 0.45F;
};

/// detect() looks at no more than this many of the best boxes above the threshold.
inline constexpr size_t kMaxCandidates = 30720;

/// Puts the likeliest objects into `found`, in descending order, and gives the part that it filled.
/// `placement` is what set_image() gave. A box with no area inside the frame is dropped.
Result<std::span<Detection>> detect(const Session& session, const Placement& placement,
                                    std::span<Detection> found, const DetectOptions& options = {});

/// In a mask, a pixel that a crop cut off, or to which the model gave a negative class.
inline constexpr uint16_t kNoClass = 65535;

/// Writes the class of each pixel of the frame, in dense rows from the top. Scores are interpolated
/// bilinearly before the best is chosen. A call that fails changes nothing.
Status segment(const Session& session, const Placement& placement, std::span<uint16_t> mask);

}  // namespace rt
