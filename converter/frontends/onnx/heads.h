// What the attention and rotary operators of both domains have in common.
#pragma once

#include <optional>

#include "converter/frontends/onnx/call.h"

namespace rt::converter::onnx {

/// As [B, T, H, D], from [B, H, T, D] or from [B, T, H·D], where the attribute `count` gives H.
Value read_heads(const Call& call, Value x, std::string_view count);
/// From [B, T, H, D] to the layout in which `original` came.
Value restore_heads(Value y, Value original);

/// The attribute "scale", unless it is absent or 0.
std::optional<float> read_scale(const Call& call);

/// Brings a mask that may be absent to a length of `keys`. It hides the keys that it did not reach.
Value fit_mask(Value mask, Size keys);

/// Rotates heads [B, T, H, D] by rows of two tables, or without `positions` by the tables as they
/// are. The attribute `interleaved` says how elements pair up.
Value rotate_heads(const Call& call, Value x, Value cosines, Value sines, Value positions,
                   std::string_view interleaved = "interleaved");

}  // namespace rt::converter::onnx
