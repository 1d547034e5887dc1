// Convolutions and pools of a tensor [B, C, ...] with any number of spatial axes. The IR's own
// operators are channels-last, so these put a Transpose on either side, for a pass to cancel.
#pragma once

#include <vector>

#include "converter/ir/build.h"

namespace rt::converter::lower {

struct WindowAxis {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  /// Padding.
  Size before, after;

  /// From the first tap to the last.
  Size reach() const { return (Size(taps) - 1) * dilation + 1; }
};
/// One entry for each spatial axis.
using Window = std::vector<WindowAxis>;

/// Refuses a window that does not fit the rank of x, or whose numbers are not positive.
void check_window(Value x, const Window& window);

/// Pads so that an input of this size gives ceil(size / stride) outputs. An odd element of padding
/// goes after the input, unless `odd_before`.
void pad_to_same(WindowAxis& axis, Size input, bool odd_before = false);

/// With weights [N, C / groups, taps...], and a bias [N] that may be absent.
Value convolution(Value x, Value weights, Value bias, const Window& window, int64_t groups);

/// As the attributes of Op::Pool.
struct Pooling {
  Reduction reduction = Reduction::Max;
  bool ceil_mode = false;
  bool count_padding = false;
};
Value pool(Value x, const Window& window, const Pooling& pooling);
/// Turns what ceil_mode would let the last window overhang into padding.
Window with_overhang(Value x, Window window);
/// The sum of each window.
Value sum_pool(Value x, const Window& window, bool ceil_mode);

}  // namespace rt::converter::lower
