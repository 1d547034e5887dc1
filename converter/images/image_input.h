#pragma once

#include <optional>

#include "converter/images/options.h"
#include "converter/ir/graph.h"
#include "runtime/tasks/image/preprocessing.h"

namespace rt::converter {

/// Nothing unless the shape is that of images: NCHW or NHWC, with 1 or 3 channels.
std::optional<bool> has_channels_first(const Sizes& shape);

/// The input of a source model that takes an image. Its layout follows from its shape.
class ImageInput {
 public:
  /// Refuses a model without such an input, and options that do not suit it.
  ImageInput(const Graph& source, const ImageOptions& options);

  size_t index() const { return index_; }
  /// As in the source model.
  const Type& type() const { return type_; }
  const image::Preprocessing& steps() const { return steps_; }
  int channels() const;
  /// Whether the input takes pixels as they are, or for int8 less 128.
  bool takes_bytes() const { return takes_bytes_; }
  /// Whether the converted model takes uint8 [N, H, W, C] in its place.
  bool is_camera() const { return camera_; }
  Type camera_type() const;

  /// What image::read_preprocessing() reads.
  std::map<std::string, std::string> metadata() const;

  /// The flags that would give these steps.
  std::string flags() const;

  /// For the converted model. A batch that cannot be 1 is filled with copies.
  Constant tensor(const Frame& frame) const;
  /// For a camera input: the shape of a batch of the source model's float tensors, and the pixels
  /// that such a batch was made from. Refuses floats that no pixels give.
  Sizes float_shape() const;
  Constant pixels_of(const Constant& floats) const;

 private:
  void check_options(const Port& port, const ImageOptions& options) const;

  size_t index_ = 0;
  std::string name_;
  Type type_;
  image::Preprocessing steps_;
  bool camera_;
  bool takes_bytes_ = false;
};

}  // namespace rt::converter
