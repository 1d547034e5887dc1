// Operations that need the position of every tap of a window.
#pragma once

#include "converter/lower/window.h"

namespace rt::converter::lower {

/// Where tap t of window w falls, as int64 [windows, taps]. Padding is below 0 or past the end.
Value tap_positions(Graph& graph, const WindowAxis& axis, Size windows);

/// For each output of a max pool, the first place of that maximum in its flattened channel.
Value max_pool_positions(Value x, const Window& window, bool ceil_mode);

/// Adds up patches [B, C·taps, windows] where they lie in an image [B, C, image...].
Value overlap_add(Value patches, const std::vector<Size>& image, const Window& window);

}  // namespace rt::converter::lower
