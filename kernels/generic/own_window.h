// How the own routes of own_route.h go over an image. Nothing here depends on a set's instructions.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/inline.h"
#include "kernels/own_route.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {

/// Goes through the pixels of a convolution's result, for im2col of one group's inputs.
class WindowWalk {
 protected:
  WindowWalk(const QuantizedProduct& product, size_t group)
      : window_(product.window),
        image_(product.input + group * (window_.channels / product.groups)),
        tap_bytes_(window_.channels / product.groups),
        run_bytes_(window_.x.taps * tap_bytes_),
        line_bytes_(window_.x.input * window_.channels),
        whole_lines_(product.groups == 1 && window_.x.dilation == 1) {}

  /// Whether the taps from this position on all lie in the image.
  RT_INLINE static bool are_inside(int position, int taps, const WindowAxis& axis) {
    return position >= 0 && position + (taps - 1) * axis.dilation < axis.input;
  }

  /// Where the window of the next pixel begins.
  RT_INLINE int top() const { return line_ * window_.y.stride - window_.y.pad_before; }
  RT_INLINE int left() const { return column_ * window_.x.stride - window_.x.pad_before; }

  /// Whether each line of that window is a run of bytes in the image.
  RT_INLINE bool has_runs() const {
    return whole_lines_ && are_inside(top(), window_.y.taps, window_.y) &&
           are_inside(left(), window_.x.taps, window_.x);
  }
  RT_INLINE const uint8_t* first_run() const {
    return image_ + top() * line_bytes_ + left() * window_.channels;
  }

  /// Writes any window with `copy(from, bytes, to)` and `pad(bytes, to)`, and gives its end.
  RT_INLINE uint8_t* copy_pieces(uint8_t* to, const auto& copy, const auto& pad) const {
    const auto& [batch, y, x, channels] = window_;
    const int first_line = top(), first_column = left();
    // A line of the window is one piece if it can be, and otherwise each tap is.
    const bool one_piece = whole_lines_ && are_inside(first_column, x.taps, x);
    const int pieces = one_piece ? 1 : x.taps;
    const size_t bytes = one_piece ? run_bytes_ : tap_bytes_;
    for (int ky = 0; ky < y.taps; ++ky) {
      const int line = first_line + ky * y.dilation;
      for (int kx = 0; kx < pieces; ++kx, to += bytes) {
        const int column = first_column + kx * x.dilation;
        if (are_inside(line, 1, y) && are_inside(column, 1, x)) {
          copy(image_ + line * line_bytes_ + column * channels, bytes, to);
        } else {
          pad(bytes, to);
        }
      }
    }
    return to;
  }

  /// The pixels lie in one line of the result.
  RT_INLINE void advance(int pixels) {
    column_ += pixels;
    if (column_ < window_.x.output) return;
    column_ = 0;
    if (++line_ < window_.y.output) return;
    line_ = 0;
    image_ += window_.y.input * line_bytes_;
  }

  const Window& window_;
  const uint8_t* image_;
  /// In bytes: one group's channels, a line of the window, and a line of the image.
  size_t tap_bytes_, run_bytes_, line_bytes_;
  /// Whether the taps in a line of the window lie side by side.
  bool whole_lines_;
  int line_ = 0, column_ = 0;
};

/// An axis of a depthwise window, with the distances along it in each operand.
struct Axis : WindowAxis {
  size_t input_step, weight_step, result_step;
};

[[gnu::noinline]] inline Axis axis_of(const Window& window, bool horizontal) {
  const auto& [batch, y, x, channels] = window;
  if (horizontal) return {x, channels, kPanel, channels};
  return {y, x.input * channels, x.taps * kPanel, x.output * channels};
}

/// The inputs of a tile along one axis. Those from `begin` to `end` lie in the image, the first of
/// them at `offset`, and the others are padding.
struct Span {
  /// Only a position that no result needs can wrap around, and only after those that one does.
  [[gnu::noinline]] Span(const Axis& axis, size_t first_output, size_t first_tap, size_t length)
      : count(length), step(axis.dilation * axis.input_step) {
    const size_t size = axis.input;
    size_t position = first_output * axis.stride + first_tap * axis.dilation - axis.pad_before;
    for (begin = 0; begin < count && position >= size; ++begin) position += axis.dilation;
    offset = position * axis.input_step;
    end = begin < count ? smaller(count, begin + (size - 1 - position) / axis.dilation + 1) : count;
  }

  size_t count, step, begin, end, offset;
};

/// A tile's outputs along one axis. They are `dilation` apart, and so are their inputs.
struct Outputs {
  size_t first, count;
};

/// Gives the outputs after `last`, as many as need at most `room` positions at a stride of 1. It
/// starts from {0, 0}, and ends with a count of zero.
[[gnu::noinline]] inline Outputs next_outputs(const Axis& axis, Outputs last, size_t room) {
  const size_t size = axis.output;
  const size_t dilation = axis.dilation;
  size_t first = last.first + last.count * dilation;
  if (first >= size) {
    first = last.first % dilation + 1;
    if (first == smaller(dilation, size)) return {};
  }
  return {first, smaller((size - 1 - first) / dilation, (room - 1) / axis.stride) + 1};
}

inline bool is_wide(const Window& window) { return window.x.output > window.y.output; }

}  // namespace rt::kernels::RT_ISA
