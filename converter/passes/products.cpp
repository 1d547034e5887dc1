// A product's output stage works in a fixed order: bias, residual, function, clamp, gains. A
// following node can move in as long as no later stage is in use.
#include <algorithm>
#include <cmath>

#include "converter/ir/traits.h"
#include "converter/passes/match.h"
#include "converter/passes/passes.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

using namespace ops::product;  // NOLINT(google-build-using-namespace)

/// The product that alone feeds `value`, maybe through a Reshape, if it has no activation yet.
const Node* open_product(Value value, const Sweep& sweep) {
  if (const Node* reshaped = sweep.sole(value, Op::Reshape)) value = reshaped->inputs[0];
  const Node* node = value.producer();
  const bool open = node != nullptr && (is_product(node->op) || node->op == Op::BlockLinear) &&
                    sweep.used_once(value) && value.dtype() == DType::Float32 &&
                    !clamps(node->attributes) && !node->input(kGains);
  return open ? node : nullptr;
}

/// A long fill is computed on the device, and is no constant.
bool is_finite_constant(Value vector) {
  return vector && vector.constant() != nullptr &&
         std::ranges::all_of(vector.constant()->as<float>(),
                             [](float x) { return std::isfinite(x); });
}

void scale_channels(Node& product, Value factors) {
  if (product.input(kBias)) product.inputs[kBias] = product.inputs[kBias] * factors;
  if (product.input(kScales)) {
    product.inputs[kScales] = product.inputs[kScales] * factors;
    return;
  }
  Sizes shape = product.inputs[kWeights].shape();
  shape.back() = 1;
  product.inputs[kWeights] = product.inputs[kWeights] * reshape(factors, shape);
}

/// Moves a factor into an integer product, if it is one number computed at run time, maybe times a
/// constant for each channel. Dynamic quantization that was spelled out ends in this way.
bool absorb_input_scale(Node& product, Value factor, const Sizes& shape) {
  const Value zeros = product.input(kInputZeros);
  if (product.inputs[kInput].dtype() != DType::UInt8 || !product.input(kScales) ||
      product.input(kBias) || product.input(kInputScales) || (zeros && zeros.size(0) != 1)) {
    return false;
  }
  Value number = factor;
  if (const Node* both = from_binary(unreshaped(factor), BinaryFunction::Mul)) {
    for (size_t side = 0; side < 2 && number == factor; ++side) {
      const Value constant = both->inputs[side];
      if (both->inputs[1 - side].shape().elements() != 1 || constant.constant() == nullptr) {
        continue;
      }
      const Value vector =
          per_channel(reshape(constant, factor.shape()), shape, product.outputs[0].size(-1));
      if (!vector) continue;
      scale_channels(product, vector);
      number = both->inputs[1 - side];
    }
  }
  if (number.shape().elements() != 1) return false;
  product.set_input(kInputScales, reshape(number, {1}));
  return true;
}

/// Moves "product `function` other" into the product. Tells whether it could.
bool absorb_operand(Node& product, BinaryFunction function, Value other, const Sizes& shape) {
  const Value y = product.outputs[0];
  if (product.input(kResidual) || product.attributes.unary != UnaryFunction::Identity) return false;
  const bool adds = function == BinaryFunction::Add || function == BinaryFunction::Sub;
  if (product.op == Op::BlockLinear && !adds) return false;
  Value vector = per_channel(other, shape, y.size(-1));
  if (vector && function == BinaryFunction::Div) vector = 1 / vector;
  if (vector && function == BinaryFunction::Sub) vector = vector * -1;
  if (!is_finite_constant(vector)) {
    if (function == BinaryFunction::Mul) return absorb_input_scale(product, other, shape);
    if (function != BinaryFunction::Add || other.shape() != shape) return false;
    product.set_input(kResidual, reshape(other, y.shape()));
  } else if (adds) {
    product.set_input(kBias, product.input(kBias) ? product.inputs[kBias] + vector : vector);
  } else if (function == BinaryFunction::Mul || function == BinaryFunction::Div) {
    scale_channels(product, vector);
  } else {
    return false;
  }
  return true;
}

/// Adds `fused` with the clamp of `last`, and gives its result this shape.
Value finish(Node fused, const Node& last, const Sizes& shape) {
  fused.attributes.min = last.attributes.min;
  fused.attributes.max = last.attributes.max;
  Graph& graph = last.outputs[0].graph();
  graph.origin = fused.name;
  return reshape(graph.add(std::move(fused)), shape);
}

/// Moves a bias into a product through nodes that keep each run of that many channels together, as
/// those do that interleave the phases of a transposed convolution.
Value absorb_distant_bias(const Node& sum, Value x, const Sweep& sweep, int moves = 0) {
  const Sizes& shape = sum.outputs[0].shape();
  const Size run = shape.back();
  const Node* node = x.producer();
  if (node == nullptr || moves > kMaxMoves || !sweep.used_once(x) || x.rank() == 0 ||
      x.size(-1) % run != 0) {
    return {};
  }
  if (is_product(node->op) && open_product(x, sweep) != nullptr) {
    const Value bias = per_channel(sum.inputs[1], shape, run);
    if (!is_finite_constant(bias)) return {};
    const Value repeated = reshape(expand(bias, {x.size(-1) / run, run}), {x.size(-1)});
    Node fused = *node;
    return absorb_operand(fused, BinaryFunction::Add, with_rank(repeated, x.rank()), x.shape())
               ? x.graph().add(fused)
               : Value();
  }
  const bool keeps_runs =
      node->op == Op::Reshape ||
      (node->op == Op::Transpose && node->attributes.axes.back() == x.rank() - 1) ||
      (node->op == Op::Slice && node->attributes.strides.back() == 1 &&
       node->inputs[0].size(-1) == x.size(-1));
  const Value absorbed =
      keeps_runs ? absorb_distant_bias(sum, node->inputs[0], sweep, moves + 1) : Value();
  return absorbed ? with_inputs(*node, {absorbed}) : Value();
}

Value fuse_distant_bias(const Node& node, const Sweep& sweep) {
  const Value y = node.outputs[0];
  if (from_binary(y, BinaryFunction::Add) == nullptr || node.inputs[0].type() != y.type() ||
      y.rank() == 0 || !y.size(-1).known() || y.size(-1) == 0) {
    return {};
  }
  return absorb_distant_bias(node, node.inputs[0], sweep);
}

Value fuse_binary(const Node& node, const Sweep& sweep) {
  const BinaryFunction function = node.attributes.binary;
  const bool commutes = function == BinaryFunction::Add || function == BinaryFunction::Mul;
  // Of two products the later takes the sum, so that the earlier need not wait for it.
  const size_t first = commutes && node.inputs[1].id() > node.inputs[0].id() ? 1 : 0;
  for (const size_t side : {first, 1 - first}) {
    const Value x = node.inputs[side];
    const Node* product = open_product(x, sweep);
    if (product == nullptr || x.type() != node.outputs[0].type() || (side == 1 && !commutes)) {
      continue;
    }
    Node fused = *product;
    if (absorb_operand(fused, function, node.inputs[1 - side], x.shape())) {
      return finish(fused, node, x.shape());
    }
  }
  return fuse_distant_bias(node, sweep);
}

/// Moves an activation of x into a product, also through nodes that only rearrange its result, or
/// into all the products that a Concat joins.
Value absorb_unary(const Node& node, Value x, const Sweep& sweep, int moves = 0) {
  if (const Node* product = open_product(x, sweep)) {
    Node fused = *product;
    if (node.attributes.unary != UnaryFunction::Identity) {
      if (fused.attributes.unary != UnaryFunction::Identity) return {};
      fused.attributes.unary = node.attributes.unary;
    }
    return finish(fused, node, x.shape());
  }
  const Node* move = x.producer();
  const bool rearranges = move != nullptr && moves_data(move->op) && move->op != Op::Expand &&
                          (move->inputs.size() == 1 || move->op == Op::Concat);
  if (!rearranges || !sweep.used_once(x) || moves == kMaxMoves) return {};
  std::vector<Value> absorbed;
  for (const Value input : move->inputs) {
    absorbed.push_back(absorb_unary(node, input, sweep, moves + 1));
    if (!absorbed.back()) return {};
  }
  return with_inputs(*move, std::move(absorbed));
}

Value fuse_unary(const Node& node, const Sweep& sweep) {
  const Value x = node.inputs[0];
  const bool only_clamps = node.attributes.unary == UnaryFunction::Identity;
  if (const Value absorbed = absorb_unary(node, x, sweep)) return absorbed;
  // Element-wise operators end in a clamp too.
  const Node* before = x.from(Op::Binary) != nullptr ? x.producer() : x.from(Op::Unary);
  const bool joins =
      only_clamps && before != nullptr && sweep.used_once(x) && !clamps(before->attributes);
  return joins ? finish(*before, node, x.shape()) : Value();
}

Value fuse_padding(const Node& node) {
  const Node* padding = node.inputs[kInput].from(Op::Pad);
  const std::vector<Quantization>& quantization = node.attributes.quantization;
  const bool bytes = node.inputs[kInput].dtype() == DType::UInt8 && !quantization.empty();
  const int zero = bytes ? quantization[kOfInput].zero_point() : 0;
  if (padding == nullptr || node.input(kInputZeros) || uniform_value(padding->inputs[1]) != zero) {
    return {};
  }
  const std::vector<Size>& added = padding->sizes;
  if (added[0] != 0 || added[1] != 0 || added[6] != 0 || added[7] != 0) return {};
  Node fused = node;
  fused.inputs[kInput] = padding->inputs[0];
  fused.sizes = {node.sizes[0] + added[2], node.sizes[1] + added[4], node.sizes[2] + added[3],
                 node.sizes[3] + added[5]};
  return node.outputs[0].graph().add(fused);
}

}  // namespace

Value fuse_into_product(const Node& node, const Sweep& sweep) {
  if (node.op == Op::Conv || node.op == Op::DepthwiseConv) return fuse_padding(node);
  if (node.outputs[0].dtype() != DType::Float32) return {};
  if (node.op == Op::Binary) return fuse_binary(node, sweep);
  return node.op == Op::Unary ? fuse_unary(node, sweep) : Value();
}

}  // namespace rt::converter
