// --camera-input makes a model take RGB bytes. It has two steps, with optimize() between them.
#pragma once

#include <memory>

#include "converter/images/image_input.h"

namespace rt::converter {

/// Replaces the image input by bytes, and nodes that make from them what it took before.
void add_camera_input(std::unique_ptr<Graph>& graph, const ImageInput& input);

/// Moves those nodes, and any like them that the model starts with, into the weights of the float
/// convolutions that follow. These then read the dequantized bytes.
void fold_camera_input(std::unique_ptr<Graph>& graph, const ImageInput& input);

}  // namespace rt::converter
