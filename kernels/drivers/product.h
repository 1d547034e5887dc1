// Products of activations with packed weights. A matrix product is the convolution of 1×1 images,
// one for each row.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/context.h"
#include "kernels/output_stage.h"
#include "kernels/window.h"

namespace rt::kernels {

struct Product {
  /// uint8 inputs and int8 weights, or else floats.
  bool integer = false;
  /// What integer padding reads as, unless the output stage has `input_zeros`.
  uint8_t padding = 0;
  Window window;
  const void* input = nullptr;

  const void* weights = nullptr;
  /// Of the input's and the result's channels; each has its own packed matrix.
  size_t groups = 1;
  int headroom = 0;

  /// Its rows are the result's pixels. A run of `rows_per_scale` covers whole images.
  OutputStage output;

  size_t element_size() const { return integer ? 1 : sizeof(float); }
  size_t taps() const { return static_cast<size_t>(window.y.taps) * window.x.taps; }
  size_t image_pixels() const { return static_cast<size_t>(window.y.output) * window.x.output; }
  size_t rows() const { return window.batch * image_pixels(); }
  size_t input_elements() const {
    return window.batch * window.y.input * window.x.input * window.channels;
  }
  /// The byte that fills the padding of an image.
  uint8_t padding_of(size_t image) const {
    if (!integer) return 0;
    if (output.input_zeros == nullptr) return padding;
    return output.input_zeros[image * image_pixels() / output.rows_per_scale];
  }
};

/// How one product is computed. It is chosen once, and then run any number of times.
struct Route {
  /// For profiles: "gemm", "im2col", "winograd" and so on.
  const char* name;
  /// For each thread. It is also enough for the route of any smaller shape.
  uint64_t scratch_bytes;
  /// Takes the product that the route was chosen for; only where its pointers point may differ.
  /// The result must not be empty.
  void (*run)(const Context&, const Product&);
};

// Choosing tests the product's pointers for null, but follows none.

/// The weights are NK16n4k for integers and NK16n for floats. A float product whose output stage
/// has `scales` has int8 weights, which those turn into floats before they are multiplied.
Route choose_convolution(const KernelSet& kernels, const Product& product);

/// The weights are [channels, taps] as NK16n; `groups` and `headroom` play no part. A weight less
/// its zero point must fit an int16.
Route choose_depthwise(const KernelSet& kernels, const Product& product);

/// These choose only a set's own route, and so need none of the drivers' code. `run` is null if the
/// set has none for the product.
Route own_convolution_route(const KernelSet& kernels, const Product& product);
Route own_depthwise_route(const KernelSet& kernels, const Product& product);

}  // namespace rt::kernels
