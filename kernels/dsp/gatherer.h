// im2col for the microkernels of gemm.h: it widens the inputs straight from the image where it can.
#pragma once

#include "kernels/dsp/words.h"
#include "kernels/generic/own_window.h"

namespace rt::kernels::RT_ISA {

class Gatherer : WindowWalk {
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
  void copy_window(uint8_t* to) const;

  uint8_t* room_;
  int32_t padding_;
  size_t depth_, runs_ = 1, run_words_;
  /// Whether each pixel of the result reads whole words of its own pixel, and no other.
  bool pointwise_;
  /// Whether the taps in a line of the window lie side by side and fill whole words.
  bool whole_words_;
};

}  // namespace rt::kernels::RT_ISA
