// A kernel set may take a product from uint8 to uint8 whole, on one thread. That is for a
// microcontroller, where the drivers' work for each small tile would rival the arithmetic.
#pragma once

#include <cstddef>
#include <cstdint>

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

struct OwnRoute {
  const char* name;
  /// Zero for a product that the route does not take, whatever the size of its images. It follows
  /// no pointer, and gives no more for smaller images.
  size_t (*scratch_bytes)(const QuantizedProduct&);
  void (*run)(const QuantizedProduct&, std::byte* scratch);
};

}  // namespace rt::kernels
