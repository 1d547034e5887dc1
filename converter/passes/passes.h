// Rewrites of the IR that keep its results, up to float rounding. Each is written once, for every
// front end.
#pragma once

#include <memory>

#include "converter/ir/rewrite.h"

namespace rt::converter {

/// Runs the rules below but the last, in an order in which they help one another.
void optimize(std::unique_ptr<Graph>& graph);

/// Finds means, clamps and resizes that were spelled out in simpler operators.
Value fuse_idiom(const Node& node, const Sweep& sweep);

/// Finds GELU, SiLU and their kin, however they were spelled.
Value fuse_activation(const Node& node, const Sweep& sweep);

/// Finds layer norm, RMS norm and softmax that were spelled out.
Value fuse_normalization(const Node& node, const Sweep& sweep);

/// Finds softmax(q·kᵀ·scale + mask)·v.
Value fuse_attention(const Node& node, const Sweep& sweep);
/// Where keys and values were repeated for each head of a group, gives Attention the originals.
Value share_heads(const Node& node, const Sweep& sweep);

/// Moves transposes toward the outputs, where those around convolutions meet and cancel. This is
/// what keeps a network channels-last.
Value sink_transpose(const Node& node, const Sweep& sweep);

/// Removes a split that undoes a concatenation, and the reverse.
Value cancel_split(const Node& node, const Sweep& sweep);

/// Moves padding, per-channel scales and biases, residuals and activations into products.
Value fuse_into_product(const Node& node, const Sweep& sweep);

/// Lets a 1×1 convolution that follows an upsampling go before it, where there are fewer pixels.
Value project_before_upsampling(const Node& node, const Sweep& sweep);

/// Turns float nodes between a Dequantize and a Quantize into nodes that compute on the bytes.
Value stay_quantized(const Node& node, const Sweep& sweep);

/// Gives their integers back to the weights that stay_quantized() left in float: those of 4 bits,
/// and those that meet 16-bit activations. The results keep the precision of the source model.
Value keep_narrow_weights(const Node& node, const Sweep& sweep);

/// Runs stay_quantized(), and tidies up after it.
void lower_quantized(std::unique_ptr<Graph>& graph);

/// Moves a transpose that follows an upsampling to where the tensor is small, and lays out the
/// result of an upsampling for an argmax over its channels. It changes no bit. It runs after
/// quantization, because sink_transpose() would undo it.
Value transpose_before_upsampling(const Node& node, const Sweep& sweep);

}  // namespace rt::converter
