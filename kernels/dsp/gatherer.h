// im2col for the microkernels of gemm.h: it widens the inputs straight from the image where it can.
#pragma once

#include "kernels/dsp/words.h"
#include "kernels/own_route.h"

namespace rt::kernels::RT_ISA {

/// Goes through the pixels of a convolution's result, and gathers one group's inputs for each.
class Gatherer {
 public:
  /// The depth is that of one group, and is not zero. Unless the product is_pointwise(), `room` has
  /// slot_bytes() for each pixel of a trio.
  Gatherer(const QuantizedProduct& product, size_t depth, size_t group, uint8_t* room);

  /// These widen the next pixels' inputs, with zeros up to a whole word.
  void gather_trios(size_t trios, Widened* to);
  void gather_row(Widened* to);

 private:
  /// A pixel's inputs are `runs_` runs of `run_words_` words.
  struct Runs {
    const uint8_t* data;
    size_t step;
  };

  Runs next_pixel(size_t slot);
  void copy_window(int top, int left, uint8_t* to) const;

  const Window& window_;
  const uint8_t* image_;
  uint8_t* room_;
  int32_t padding_;
  /// In bytes: one group's channels, a line of the window, and a line of the image.
  size_t tap_bytes_, run_bytes_, line_bytes_;
  size_t depth_, runs_ = 1, run_words_;
  /// Whether each pixel of the result reads whole words of its own pixel, and no other.
  bool pointwise_;
  /// Whether the taps in a line of the window lie side by side, and whether they fill whole words.
  bool whole_lines_, whole_words_;
  int line_ = 0, column_ = 0;
};

}  // namespace rt::kernels::RT_ISA
