#include "converter/frontends/tflite/blocks.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/ir/evaluate.h"
#include "converter/lower/quantization.h"
#include "kernels/drivers/block_product.h"
#include "kernels/packing.h"

namespace rt::converter::tflite {
namespace {

struct Blocks {
  Constant values;
  /// Of one block.
  std::vector<int> shape;
  /// With an element for each block, at the rank of the values.
  Constant scales;
  std::optional<Constant> zeros;
};

Blocks read_blocks(const Model& model, const Subgraph& subgraph, const Tensor& tensor) {
  const auto require_sound = [&](bool holds) {
    if (holds) return;
    fail("the blocks of '{}' do not fit it or its scales; download or export the model again",
         tensor.name);
  };
  const file::BlockwiseQuantizationT& given = *blocks_of(tensor);
  Constant values = model.elements(tensor);
  std::vector<int> shape = given.block_shape;
  if (shape.empty() && !tensor.shape.empty()) {
    shape.assign(tensor.shape.size(), 1);
    shape.back() = given.block_size;
  }
  require_sound(!shape.empty() && shape.size() == tensor.shape.size() &&
                std::ranges::min(shape) > 0);
  Shape counts = values.shape();
  for (size_t i = 0; i < shape.size(); ++i) counts[i] = (counts[i] + shape[i] - 1) / shape[i];

  const auto parameter = [&](int index) {
    require_sound(index >= 0 && index < std::ssize(subgraph.tensors));
    const Constant all = converted(model.elements(*subgraph.tensors[index]), DType::Float32);
    require_sound(all.shape().rank() == counts.rank()
                      ? all.shape() == counts
                      : all.shape().elements() == counts.elements());
    return Constant(DType::Float32, counts, all.as<std::byte>());
  };
  Blocks blocks = {std::move(values), shape, parameter(given.scales)};
  if (given.zero_points >= 0) blocks.zeros = parameter(given.zero_points);
  return blocks;
}

}  // namespace

Value dequantize_blocks(Graph& graph, const Model& model, const Subgraph& subgraph,
                        const Tensor& tensor) {
  Blocks blocks = read_blocks(model, subgraph, tensor);
  // A graph keeps all that it has folded, so this one is thrown away.
  Graph scratch;
  const Value values = scratch.constant(std::move(blocks.values));
  const auto for_each_row = [&](const Constant& parameter) {
    Value x = scratch.constant(parameter);
    for (int axis = 0; axis + 1 < x.rank(); ++axis) {
      x = gather(x, iota(scratch, values.size(axis)) / blocks.shape[axis], axis);
    }
    return x;
  };
  const Value scales = for_each_row(blocks.scales);
  const Value zeros = blocks.zeros ? for_each_row(*blocks.zeros) : Value();
  return graph.constant(
      lower::dequantize_linear(values, scales, zeros, -1, blocks.shape.back()).shared_constant());
}

std::optional<lower::BlockWeights> block_weights(const Model& model, const Subgraph& subgraph,
                                                 const Tensor& tensor) {
  const bool narrow = tensor.type == file::TensorType::INT4;
  if (blocks_of(tensor) == nullptr || tensor.shape.size() != 2 ||
      (!narrow && tensor.type != file::TensorType::INT8)) {
    return std::nullopt;
  }
  Blocks blocks = read_blocks(model, subgraph, tensor);
  const int length = blocks.shape[1];
  if (blocks.values.elements() == 0 || blocks.shape[0] != 1 || length % kernels::kDepthStep != 0 ||
      length > kernels::kMaxBlock ||
      (blocks.zeros && std::ranges::any_of(blocks.zeros->as<float>(), std::identity()))) {
    return std::nullopt;
  }
  const std::span<const float> scales = blocks.scales.as<float>();
  return lower::BlockWeights{
      std::move(blocks.values), narrow ? 4 : 8, length, {scales.begin(), scales.end()}, {}};
}

}  // namespace rt::converter::tflite
