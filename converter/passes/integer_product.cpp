#include "converter/passes/integer_product.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/ir/build.h"
#include "converter/ir/integer_depth.h"
#include "kernels/drivers/block_product.h"
#include "kernels/packing.h"
#include "runtime/core/ops/product.h"
#include "runtime/core/ops/recurrent.h"

namespace rt::converter {
namespace {

namespace product = ops::product;

template <class T>
Value vector_of(Graph& graph, const std::vector<T>& values) {
  return graph.constant(Constant({std::ssize(values)}, values));
}

/// Σ (q - zero) for each channel.
std::vector<int32_t> channel_sums(const IntegerWeights& weights) {
  const auto depth = static_cast<size_t>(weights.values.shape().back());
  std::vector<int32_t> sums(weights.scales.size());
  for (size_t n = 0; n < sums.size(); ++n) {
    const auto row = weights.values.as<int8_t>().subspan(n * depth, depth);
    const int32_t zero = weights.zeros.empty() ? 0 : weights.zeros[n];
    sums[n] = std::accumulate(row.begin(), row.end(), 0) - zero * static_cast<int32_t>(depth);
  }
  return sums;
}

/// Adds the bias to `offsets` if it was quantized with the scales of the sums, as ONNX and TFLite
/// do. Tells whether it did.
bool add_integer_bias(Value bias, std::span<const float> scales, std::vector<int32_t>& offsets) {
  if (!bias || bias.constant() == nullptr || !bias.constant()->steps) return false;
  std::vector<int32_t> sums = offsets;
  for (size_t n = 0; n < scales.size(); ++n) {
    const double step = bias.constant()->steps->as<float>()[n];
    const double whole = std::nearbyint(bias.constant()->as<float>()[n] / step);
    // Half of the range is left to the sum of products.
    if (!(std::abs(step / scales[n] - 1) < 1e-6 && std::abs(whole) < (1 << 30))) return false;
    sums[n] = static_cast<int32_t>(sums[n] + static_cast<int64_t>(whole));
  }
  offsets = std::move(sums);
  return true;
}

Value add_with_weights(Node node, Value bytes, IntegerWeights weights) {
  Graph& graph = bytes.graph();
  node.inputs[product::kInput] = bytes;
  node.inputs[product::kWeights] = graph.constant(std::move(weights.values));
  node.set_input(product::kScales, vector_of(graph, weights.scales));
  if (!weights.zeros.empty()) {
    node.set_input(product::kWeightZeros, vector_of(graph, weights.zeros));
  }
  return graph.add(std::move(node));
}

/// Writes the integers of weights that share one step, if those fit in so many bits. Gives their
/// scale and zero point.
std::optional<std::pair<float, int>> recover_run(const Constant& weights, size_t start,
                                                 size_t count, int bits, Constant& integers) {
  const auto run = weights.as<float>().subspan(start, count);
  const auto steps = weights.steps->as<float>().subspan(start, count);
  const float largest = std::ranges::max(steps);
  if (std::ranges::any_of(steps, [&](float s) { return s != largest && s != 0; })) return {};
  if (std::ranges::any_of(run, [](float w) { return std::isnan(w); })) return {};
  const float scale = largest > 0 ? largest : 1;
  const auto whole = [&](float w) { return std::nearbyint(w / scale); };
  const float low = std::min(whole(std::ranges::min(run)), 0.0F);
  const float high = std::max(whole(std::ranges::max(run)), 0.0F);
  const auto half = static_cast<float>(1 << (bits - 1));
  if (!(high - low < 2 * half)) return {};
  // A zero point costs time, so a run gets one only if it cannot do without.
  const float zero = std::clamp(0.0F, -half - low, half - 1 - high);
  std::ranges::transform(run, &integers.as<int8_t>()[start],
                         [&](float w) { return static_cast<int8_t>(whole(w) + zero); });
  return std::pair(scale, static_cast<int>(zero));
}

}  // namespace

std::optional<IntegerWeights> recover_weights(const Constant& weights) {
  const auto depth = static_cast<size_t>(weights.shape().back());
  if (!weights.steps || depth == 0 || depth > kMaxIntegerDepth) return std::nullopt;
  IntegerWeights result = {.values = Constant(DType::Int8, weights.shape())};
  for (size_t start = 0; start < weights.elements(); start += depth) {
    const auto run = recover_run(weights, start, depth, 8, result.values);
    if (!run) return std::nullopt;
    result.scales.push_back(run->first);
    result.zeros.push_back(run->second);
  }
  if (std::ranges::all_of(result.zeros, [](int32_t z) { return z == 0; })) result.zeros.clear();
  return result;
}

std::optional<lower::BlockWeights> recover_blocks(const Constant& weights) {
  if (!weights.steps) return std::nullopt;
  const auto depth = static_cast<size_t>(weights.shape().back());
  const std::span<const float> steps = weights.steps->as<float>();
  // A block ends wherever a step changes.
  size_t block = 0;
  for (size_t i = 1; i < steps.size(); ++i) {
    if (steps[i] != steps[i - 1]) block = std::gcd(block, i % depth);
  }
  if (block == 0)
    block = (depth + kernels::kDepthStep - 1) / kernels::kDepthStep * kernels::kDepthStep;
  if (block % kernels::kDepthStep != 0 || block > kernels::kMaxBlock) return std::nullopt;

  lower::BlockWeights result = {Constant(DType::Int8, weights.shape()), 4, static_cast<int>(block)};
  for (size_t row = 0; row < steps.size(); row += depth) {
    for (size_t k = 0; k < depth; k += block) {
      const auto run = recover_run(weights, row + k, std::min(block, depth - k), 4, result.values);
      if (!run) return std::nullopt;
      result.scales.push_back(run->first);
      result.zeros.push_back(static_cast<int8_t>(run->second));
    }
  }
  return result;
}

Value static_product(const Node& product, Value bytes, Quantization quantization,
                     IntegerWeights weights) {
  Node node = product;
  std::vector<int32_t> offsets = channel_sums(weights);
  for (int32_t& offset : offsets) offset *= -quantization.zero_point();
  for (float& scale : weights.scales) scale *= quantization.scale();
  if (add_integer_bias(node.input(product::kBias), weights.scales, offsets)) {
    node.inputs[product::kBias] = {};
  }
  if (std::ranges::any_of(offsets, [](int32_t offset) { return offset != 0; })) {
    node.set_input(product::kOffsets, vector_of(bytes.graph(), offsets));
  }
  set_quantization(node, product::kOfInput, quantization);
  return add_with_weights(std::move(node), bytes, std::move(weights));
}

Value dynamic_product(const Node& product, const std::vector<Value>& quantized,
                      IntegerWeights weights) {
  Node node = product;
  node.set_input(product::kWeightSums, vector_of(quantized[0].graph(), channel_sums(weights)));
  node.set_input(product::kInputScales, quantized[1]);
  node.set_input(product::kInputZeros, quantized[2]);
  return add_with_weights(std::move(node), quantized[0], std::move(weights));
}

Value integer_recurrence(const Node& recurrent, IntegerWeights weights) {
  namespace operands = ops::recurrent;
  Graph& graph = recurrent.outputs[0].graph();
  Node node = recurrent;
  node.set_input(operands::kWeightSums, vector_of(graph, channel_sums(weights)));
  node.set_input(operands::kScales, vector_of(graph, weights.scales));
  if (!weights.zeros.empty()) {
    node.set_input(operands::kWeightZeros, vector_of(graph, weights.zeros));
  }
  node.set_input(operands::kWeights, graph.constant(std::move(weights.values)));
  return graph.add(std::move(node));
}

void set_quantization(Node& product, size_t operand, Quantization quantization) {
  product.attributes.quantization.resize(product::kQuantizedCount, {1, 0});
  product.attributes.quantization[operand] = quantization;
}

}  // namespace rt::converter
