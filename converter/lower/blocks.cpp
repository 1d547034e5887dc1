#include "converter/lower/blocks.h"

#include <algorithm>

#include "converter/ir/build.h"
#include "kernels/packing.h"
#include "runtime/core/ops/product.h"

namespace rt::converter::lower {
namespace {

/// From [rows][blocks] to [rows / 16][blocks][16].
template <class T>
Constant in_panels(const std::vector<T>& values, int64_t rows) {
  constexpr auto kPanel = static_cast<int64_t>(kernels::kPanel);
  const int64_t blocks = std::ssize(values) / std::max<int64_t>(rows, 1);
  Constant panels(dtype_of<T>(), {(rows + kPanel - 1) / kPanel, blocks, kPanel});
  const std::span<T> out = panels.as<T>();
  for (int64_t n = 0; n < rows; ++n) {
    for (int64_t block = 0; block < blocks; ++block) {
      out[(n / kPanel * blocks + block) * kPanel + n % kPanel] = values[n * blocks + block];
    }
  }
  return panels;
}

}  // namespace

BlockMatrix::BlockMatrix(Graph& graph, BlockWeights weights)
    : attributes_{.block = weights.block, .bits = static_cast<uint8_t>(weights.bits)} {
  const int64_t rows = weights.values.shape()[0];
  values_ = graph.constant(std::move(weights.values));
  scales_ = graph.constant(in_panels(weights.scales, rows));
  if (std::ranges::any_of(weights.zeros, [](int8_t zero) { return zero != 0; })) {
    zeros_ = graph.constant(in_panels(weights.zeros, rows));
  }
}

Value BlockMatrix::linear(Node product, bool quantize_input) const {
  // A BlockLinear has no gains of its own.
  const Value gains = product.input(ops::product::kGains);
  product.inputs.resize(ops::product::kScales);
  product.op = Op::BlockLinear;
  product.attributes.dtype = quantize_input ? schema::DType::UInt8 : schema::DType::Float32;
  product.attributes.block = attributes_.block;
  product.attributes.bits = attributes_.bits;
  product.set_input(ops::product::kWeights, values_);
  product.set_input(ops::product::kScales, scales_);
  product.set_input(ops::product::kScales + 1, zeros_);
  const Value y = values_.graph().add(std::move(product));
  return gains ? y * gains : y;
}

Value BlockMatrix::rows(Value indices) const {
  return values_.graph().add({.op = Op::Embedding,
                              .inputs = {indices, values_, scales_, zeros_},
                              .attributes = attributes_});
}

}  // namespace rt::converter::lower
