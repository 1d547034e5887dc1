// Turns a frame into a tensor. Calibration and rt/image.h both go through here.
#pragma once

#include "runtime/tasks/image/preprocessing.h"

namespace rt::image {

/// Whether fill() can make such a tensor: float32 or uint8, of rank 3 or 4, with 1 or 3 channels.
Status check_tensor(DType dtype, const Shape& shape, const Preprocessing& steps);

/// For a frame and a tensor that passed their checks. A batch is filled with copies.
Placement fill(const Frame& frame, const Preprocessing& steps, DType dtype, const Shape& shape,
               void* elements);

}  // namespace rt::image
