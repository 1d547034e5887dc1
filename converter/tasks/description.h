// What the maker of an image model says about it: in the model's file, or in the files beside it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "converter/images/image_input.h"

namespace rt::converter {

/// The families of detectors whose metadata settles their layout.
enum class Detector { Unknown, YoloV5, Yolo, YoloEndToEnd, RtDetr };

struct Description {
  /// Where the preprocessing and the labels were found, for the summary.
  std::string images_source, labels_source;
  /// What it does not state is left at the default.
  ImageOptions images;
  /// Whether the resizing is only the nearest that rt::image has.
  bool approximate = false;
  std::vector<std::string> labels;
  /// The number of classes, even where they have no names, or 0.
  size_t classes = 0;
  /// As --task names it, or empty.
  std::string task;
  /// Whether each class is scored by itself, with a sigmoid.
  bool multi_label = false;
  Detector detector = Detector::Unknown;
  /// Whether the boxes are known to be in pixels.
  bool pixels = false;
};

// Each of these gives nothing if there is no description. It throws std::runtime_error for one that
// is damaged, or that belongs to another model.

/// The metadata of Ultralytics and of TFLite.
std::optional<Description> read_own_metadata(const std::filesystem::path& model, const Graph& graph,
                                             const ImageInput& input);

/// The config.json and preprocessor_config.json of transformers or timm.
std::optional<Description> read_hub_files(const std::filesystem::path& model, const Graph& graph,
                                          const ImageInput& input);

/// A folder of timm holds no graph. The refusal gives the commands that export and convert it.
void refuse_timm_folder(const std::filesystem::path& model);

struct Sides {
  int64_t height, width;
};

/// With every dimension at its maximum.
inline Sides sides_of(const ImageInput& input) {
  const Sizes& shape = input.type().shape;
  const size_t y = input.steps().height_axis(shape.rank());
  return {at_largest(shape[y]), at_largest(shape[y + 1])};
}

}  // namespace rt::converter
