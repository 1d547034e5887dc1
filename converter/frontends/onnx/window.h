#pragma once

#include "converter/frontends/onnx/call.h"
#include "converter/lower/window.h"

namespace rt::converter::onnx {

/// From the attributes strides, dilations and pads.
lower::Window window_with_taps(const Call& call, const Integers& taps);

/// The window over x that a node's attributes describe. The weights of a convolution give its taps;
/// without them, kernel_shape does.
lower::Window read_window(const Call& call, Value x, Value weights = {});

}  // namespace rt::converter::onnx
