// How an image becomes a model's input. `convert` stores this in metadata; docs/images.md has the
// keys.
#pragma once

#include <array>
#include <string_view>

#include "rt/image.h"

namespace rt::image {

inline constexpr char kInputKey[] = "image.input";
inline constexpr char kLayoutKey[] = "image.layout";
inline constexpr char kResizeKey[] = "image.resize";
inline constexpr char kMeanKey[] = "image.mean";
inline constexpr char kDeviationKey[] = "image.std";
inline constexpr char kOrderKey[] = "image.order";
/// If it is present, the input takes RGB bytes, and the graph applies the layout, mean, deviation
/// and order.
inline constexpr char kCameraKey[] = "image.camera";

struct Preprocessing {
  Fit fit = Fit::Default;
  /// What the short side is scaled to before a crop. With 0 the image just covers the input.
  int64_t short_side = 0;
  bool channels_first = false;
  bool bgr = false;
  /// A float is (pixel / 255 - mean) / deviation, by the input's own channels.
  std::array<float, 3> mean = {0, 0, 0}, deviation = {1, 1, 1};

  /// Of an input that has this rank, 3 or 4. The width's axis follows the height's.
  size_t height_axis(size_t rank) const { return channels_first ? rank - 2 : rank - 3; }
  size_t channel_axis(size_t rank) const { return channels_first ? rank - 3 : rank - 1; }
};

/// Reads "crop", "crop:SHORT_SIDE", "stretch" or "letterbox".
Status parse_resize(std::string_view text, Fit& fit, int64_t& short_side);

/// The index of the input that a model's metadata describes.
Result<size_t> find_image_input(const Model& model);

/// What is left to do outside the graph.
Result<Preprocessing> read_preprocessing(const Model& model);

}  // namespace rt::image
