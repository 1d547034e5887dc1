#pragma once

#include <filesystem>

#include "converter/images/decode.h"
#include "converter/images/options.h"
#include "converter/ir/graph.h"

namespace rt::converter {

/// Makes tensors for the one input of an image model. Its layout follows from its shape.
class ImageInput {
 public:
  /// Refuses any other model, and options that do not suit this one.
  ImageInput(const Graph& graph, ImageOptions options);

  int channels() const { return channels_; }
  /// The image has channels(). A batch that cannot be 1 is filled with copies.
  Constant tensor(const Image& image) const;

 private:
  bool find_layout();
  void check_options(const std::string& name) const;
  Shape shape_for(const Image& image) const;

  ImageOptions options_;
  Type type_;
  int channels_ = 0;
  bool channels_first_ = false;
  /// The width's axis is the next one.
  size_t height_axis_ = 0;
};

}  // namespace rt::converter
