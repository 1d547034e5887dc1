#include "kernels/helium/plan.h"

#include "kernels/generic/own_routes.h"
#include "kernels/set_plan.h"

namespace rt::kernels::RT_ISA {
namespace {

/// A block has as many trios as fit this much scratch, and at least one. Each block repacks all the
/// weights, which takes as many instructions as half a trio does.
constexpr size_t kBlockBytes = 6144;
constexpr size_t kMaxTrios = 32;
/// Deeper products, and larger depthwise windows, are left to the drivers, which cut them up.
constexpr size_t kMaxDepth = 2048;
constexpr int kMaxSide = 31;

/// The inputs under as many outputs as fit `room`.
size_t extent(const WindowAxis& axis, size_t outputs, size_t room) {
  return smaller((outputs - 1) * axis.stride, room - 1) + axis.taps;
}

}  // namespace

ConvolutionSizes::ConvolutionSizes(const QuantizedProduct& product) {
  const Window& window = product.window;
  rows = window.batch * window.y.output * window.x.output;
  depth = window.channels / product.groups * window.y.taps * window.x.taps;
  vectors = divide_up(depth, kVectorBytes);
  in_place = product.groups == 1 && depth % kVectorBytes == 0 && is_dense(window);
  const size_t fitting =
      in_place || depth == 0 ? kMaxTrios : kBlockBytes / kTrio / kVectorBytes / vectors;
  const size_t trios = smaller(smaller(rows / kTrio, kMaxTrios), fitting > 0 ? fitting : 1);
  block_rows = trios > 0 ? trios * kTrio : 1;
}

size_t convolution_scratch_bytes(const QuantizedProduct& product) {
  const ConvolutionSizes sizes(product);
  if (sizes.depth == 0 || sizes.depth > kMaxDepth) return 0;
  return sizes.input_bytes() + sizes.weight_bytes() + sizes.sum_bytes();
}

/// Lines run along the longer axis of the result, which in a smaller image may be the other one.
size_t tile_input_bytes(const Window& window) {
  const auto& [batch, y, x, channels] = window;
  const size_t lines = smaller(y.output, x.output);
  const size_t wide = extent(x, x.output, kTileLength) * extent(y, lines, kTileLines);
  const size_t tall = extent(y, y.output, kTileLength) * extent(x, lines, kTileLines);
  return (wide > tall ? wide : tall) * kOctet;
}

size_t depthwise_scratch_bytes(const QuantizedProduct& product) {
  const Window& window = product.window;
  if (window.y.taps > kMaxSide || window.x.taps > kMaxSide) return 0;
  return window.y.taps * window.x.taps * sizeof(TapWeights) + tile_input_bytes(window) +
         sizeof(SumLine);
}

// The output stage needs Helium's floats as well as its integers.
extern const SetPlan kPlan{.condition = "defined(__ARM_FEATURE_MVE) && __ARM_FEATURE_MVE >= 3",
                           .gemm_tile = kGemmTile,
                           .packed_size = 1,
                           .depthwise_tile = kDepthwiseTile,
                           .convolution_scratch_bytes = convolution_scratch_bytes,
                           .depthwise_scratch_bytes = depthwise_scratch_bytes};

}  // namespace rt::kernels::RT_ISA
