// Pieces that several shape rules share.
#pragma once

#include "kernels/window.h"
#include "runtime/core/ops/operator.h"

namespace rt::ops {

/// Checks that attribute `axis` names one of `rank` axes.
Status check_axis(const schema::Attributes& attributes, size_t rank);

/// Checks that attribute `quantization` has `count` entries, each with a zero point that uint8
/// holds.
Status check_quantization(const schema::Attributes& attributes, size_t count);

/// Checks that an input, if present, has this type and shape. `name` is for the message.
Status check_optional(const Signature& node, size_t input, const char* name, const Type& expected);

/// Widens `shape` to where it and `other`, which must have its rank, broadcast to.
Status broadcast(Sizes& shape, const Sizes& other);

/// Checks the window, strides, dilations and padding of a node whose input 0 is [B,H,W,C], and sets
/// `output` to [B, output height, output width, C]. Every coordinate of the padded image, and the
/// number of taps, then fits an int32.
Status slide_window(const Signature& node, Sizes& output);

/// The geometry of a node that passed slide_window().
kernels::Window window_of(const Call& call);

}  // namespace rt::ops
