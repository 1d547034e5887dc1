#include "runtime/core/ops/blocks.h"

#include "kernels/packing.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops::blocks {

Status check_matrix(const Signature& node, size_t scales) {
  const int bits = node.attributes().bits();
  const int block = node.attributes().block();
  const Type weights = node.input(1);
  RT_REQUIRE(bits == 8 || bits == 4, "weights have 8 or 4 bits, not {}", bits);
  RT_REQUIRE(block > 0 && block <= kernels::kMaxBlock && block % kernels::kDepthStep == 0,
             "a block of {} is not a multiple of 16 up to {}", block, kernels::kMaxBlock);
  RT_REQUIRE(
      weights.dtype == DType::Int8 && weights.rank() == 2 && may_be_at_most(1, weights.shape[1]),
      "the weights are {}{}, not an int8 matrix", weights.dtype, weights.shape);
  RT_REQUIRE(node.has(scales), "the weights have no scales");
  RT_REQUIRE(bits == 4 || !node.has(scales + 1), "only weights of 4 bits have zero points");

  constexpr auto kPanel = static_cast<int64_t>(kernels::kPanel);
  const Sizes shape{ceil_div(weights.shape[0], kPanel), ceil_div(weights.shape[1], block), kPanel};
  RT_TRY(check_optional(node, scales, "the scale", {DType::Float32, shape}));
  return check_optional(node, scales + 1, "the zero point", {DType::Int8, shape});
}

kernels::BlockMatrix matrix_of(const Call& call, size_t scales) {
  const Operand weights = call.input(1);
  return {.weights = weights.data,
          .bits = call.attributes().bits(),
          .headroom = weights.headroom,
          .depth = weights.size(1),
          .block = static_cast<size_t>(call.attributes().block()),
          .scales = call.input(scales).as<float>(),
          .zeros = call.has(scales + 1) ? call.input(scales + 1).as<int8_t>() : nullptr};
}

schema::Layout layout(DType /*dtype*/, int bits) {
  return bits == 4 ? schema::Layout::NK16n4k4b : schema::Layout::NK16n4k;
}

}  // namespace rt::ops::blocks
