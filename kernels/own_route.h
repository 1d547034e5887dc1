// A kernel set may take a product from uint8 to uint8 whole, on one thread. That is for a
// microcontroller, where the drivers' work for each small tile would rival the arithmetic.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/inline.h"
#include "kernels/output_stage.h"
#include "kernels/window.h"

namespace rt::kernels {

/// The operands are those of a Product in kernels/drivers/product.h.
struct QuantizedProduct {
  const Window& window;
  const uint8_t* input;
  uint8_t padding;
  const int8_t* weights;
  size_t groups;
  /// It is_static(), and its activation function is Identity or HardSwish.
  const OutputStage& stage;
};

/// Whether each pixel of the result reads its own pixel of the input, and no other.
RT_INLINE bool is_dense(const Window& window) {
  const auto holds = [](const WindowAxis& axis) RT_INLINE_LAMBDA {
    return axis.taps == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.output == axis.input;
  };
  return holds(window.y) && holds(window.x);
}

/// The sums of some neighbouring channels of some pixels, on their way to the output stage.
struct SumColumns {
  /// A row starts `step` elements after the last.
  int32_t* sums;
  size_t step;
  size_t rows;
  size_t first_channel, channels;
  /// The index of the first result, and the distance between the results' rows.
  size_t at, stride;
};

struct OwnRoute {
  const char* name;
  /// Zero for a product that the route does not take, whatever the size of its images. It follows
  /// no pointer, and gives no more for smaller images.
  size_t (*scratch_bytes)(const QuantizedProduct&);
  void (*run)(const QuantizedProduct&, std::byte* scratch);
};

}  // namespace rt::kernels
