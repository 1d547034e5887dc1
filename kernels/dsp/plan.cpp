#include "kernels/dsp/plan.h"

#include "kernels/generic/own_routes.h"
#include "kernels/set_plan.h"

namespace rt::kernels::RT_ISA {
namespace {

/// A block has as many trios as fit this much scratch, and at least one.
constexpr size_t kBlockBytes = 4096;
/// A trio of this depth takes 12 KB. Deeper products are left to the drivers, which cut them up.
constexpr size_t kMaxDepth = 2048;

bool has_parts(const Window& window) {
  return static_cast<size_t>(window.y.taps) > kSide || static_cast<size_t>(window.x.taps) > kSide;
}

}  // namespace

ConvolutionSizes::ConvolutionSizes(const QuantizedProduct& product) {
  const Window& window = product.window;
  rows = window.batch * window.y.output * window.x.output;
  depth = window.channels / product.groups * window.y.taps * window.x.taps;
  words = divide_up(depth, kWord);
  const size_t trios = kBlockBytes / kTrio / row_bytes();
  block_rows = rows < kTrio ? 1 : kTrio * smaller(rows / kTrio, trios > 0 ? trios : 1);
}

size_t convolution_scratch_bytes(const QuantizedProduct& product) {
  const ConvolutionSizes sizes(product);
  if (sizes.depth == 0 || sizes.depth > kMaxDepth) return 0;
  return sizes.block_rows * sizes.row_bytes() + kPanel * sizeof(int32_t) +
         (is_pointwise(product.window, sizes.depth) ? 0 : kTrio * slot_bytes(sizes.depth));
}

size_t depthwise_scratch_bytes(const QuantizedProduct& product) {
  const Window& window = product.window;
  if (window.channels < kWord) return 0;
  return kColumns * sizeof(InputColumn) +
         (has_parts(window) ? 2 : 1) * sum_columns(window) * sizeof(SumColumn);
}

extern const SetPlan kPlan{
    .condition =
        "defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FP) && __ARM_ARCH_PROFILE == 'M'"
        " && !(defined(__ARM_FEATURE_MVE) && __ARM_FEATURE_MVE >= 3)",
    .gemm_tile = kGemmTile,
    .packed_size = kPackedSize,
    .depthwise_tile = kDepthwiseTile,
    .convolution_scratch_bytes = convolution_scratch_bytes,
    .depthwise_scratch_bytes = depthwise_scratch_bytes};

}  // namespace rt::kernels::RT_ISA
