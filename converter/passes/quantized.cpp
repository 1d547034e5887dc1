// A quantized graph starts out as float nodes between Dequantize and Quantize, whether it arrived
// that way or the converter marked it. Here each Dequantize moves toward the outputs and each
// Quantize toward the inputs, until they meet or vanish into a node that computes on bytes.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/ir/build.h"
#include "converter/ir/signs.h"
#include "converter/ir/traits.h"
#include "converter/passes/chain.h"
#include "converter/passes/passes.h"
#include "converter/passes/quantized_products.h"
#include "converter/passes/resizes.h"
#include "kernels/drivers/reduce.h"

namespace rt::converter {
namespace {

/// A float tensor in the form of bytes.
struct Bytes {
  Value values;
  Quantization quantization;
};

/// A constant as bytes that give back the very same floats, if `quantization` allows that.
std::optional<Bytes> exact_bytes(Value constant, Quantization quantization) {
  if (!(quantization.scale() > 0 && std::isfinite(quantization.scale()))) return std::nullopt;
  const Value bytes = quantize(constant, quantization);
  if (!std::ranges::equal(dequantize(bytes, quantization).constant()->as<float>(),
                          constant.constant()->as<float>())) {
    return std::nullopt;
  }
  return Bytes{bytes, quantization};
}

/// Finds the bytes behind a Dequantize, a single number, or a constant that was quantized.
std::optional<Bytes> as_bytes(Value x) {
  if (const Node* node = x.from(Op::Dequantize)) {
    return Bytes{node->inputs[0], node->attributes.quantization[0]};
  }
  if (!x || x.constant() == nullptr || x.constant()->elements() == 0) return std::nullopt;
  const auto number = static_cast<float>(uniform_value(x).value_or(0));
  const float step = x.constant()->steps ? x.constant()->steps->as<float>()[0] : 1;
  const float scale = number != 0 ? std::abs(number) : step;
  const float zero = std::nearbyint(-std::ranges::min(x.constant()->as<float>()) / scale);
  return exact_bytes(x, {scale, zero > 0 && zero <= 255 ? static_cast<int>(zero) : 0});
}

/// pick(to_signed(x)) is to_signed(pick(x)).
Value sink_sign(const Node& node) {
  if (node.inputs[0].from(Op::Cast) == nullptr) return {};
  std::vector<Value> inputs = node.inputs;
  for (size_t i = 0; i < inputs.size() && is_data_input(node.op, i); ++i) {
    inputs[i] = to_unsigned(inputs[i]);
  }
  return to_signed(with_inputs(node, std::move(inputs)));
}

/// pick(Dequantize(x)) is Dequantize(pick(x)).
Value sink_dequantize(const Node& node) {
  const Node* first = node.inputs[0].from(Op::Dequantize);
  if (first == nullptr) return {};
  const Quantization quantization = first->attributes.quantization[0];
  std::vector<Value> inputs = node.inputs;
  for (size_t i = 0; i < inputs.size() && is_data_input(node.op, i); ++i) {
    const bool constant = inputs[i].constant() != nullptr;
    const auto bytes = constant ? exact_bytes(inputs[i], quantization) : as_bytes(inputs[i]);
    if (!bytes || bytes->quantization != quantization) return {};
    inputs[i] = bytes->values;
  }
  return dequantize(with_inputs(node, std::move(inputs)), quantization);
}

/// Quantize(pick(x)) is pick(Quantize(x)).
Value hoist_quantize(const Node& quantizer, const Node& pick) {
  std::vector<Value> inputs = pick.inputs;
  for (size_t i = 0; i < inputs.size() && is_data_input(pick.op, i); ++i) {
    inputs[i] = with_inputs(quantizer, {inputs[i]});
  }
  return with_inputs(pick, std::move(inputs));
}

/// A table has fewer elements to look up before a nearest-neighbour upsampling than after it.
Value hoist_lookup(const Node& lookup, const Sweep& sweep) {
  const Node* pick = sweep.sole(lookup.inputs[0], Op::Gather);
  const auto elements = [](Value x) { return at_largest(x.shape().elements()); };
  if (pick == nullptr || pick->inputs[0].constant() != nullptr ||
      elements(pick->inputs[0]) >= elements(pick->outputs[0])) {
    return {};
  }
  const Value table = lookup.inputs[1];
  return with_inputs(*pick, {with_inputs(lookup, {pick->inputs[0], table}), pick->inputs[1]});
}

/// The index of an extreme along the last axis is that among the bytes, which are in the same
/// order.
Value find_among_bytes(const Node& node) {
  const Value x = node.inputs[0];
  if (node.attributes.axes != Axes{x.rank() - 1}) return {};
  if (x.dtype() == DType::Int8 && x.from(Op::Cast) != nullptr) {
    return with_inputs(node, {to_unsigned(x)});
  }
  const Node* source = x.from(Op::Dequantize);
  const float scale = source != nullptr ? source->attributes.quantization[0].scale() : 0;
  const bool keeps_order = scale > 0 && std::isnormal(scale) && std::isfinite(255 * scale);
  return keeps_order ? with_inputs(node, source->inputs) : Value();
}

/// Such a node may refuse a byte that the model never gives it.
bool divides_integers(const Node* node) {
  const BinaryFunction function = node->attributes.binary;
  return node->op == Op::Binary && !is_float(node->inputs[0].dtype()) &&
         (function == BinaryFunction::Div || function == BinaryFunction::Rem) &&
         node->inputs[1].constant() == nullptr;
}

/// Any function of one tensor of bytes is a table.
Value tabulate(const Node& quantizer) {
  Value result;
  find_chain(quantizer.outputs[0], [&](const ElementwiseChain& chain) {
    if (chain.source.dtype() != DType::UInt8 ||
        std::ranges::any_of(chain.nodes, divides_integers)) {
      return false;
    }
    std::vector<uint8_t> every(256);
    std::iota(every.begin(), every.end(), 0);
    // A table would hide a NaN, which must fail the run.
    const ElementwiseChain real = {chain.source, {chain.nodes.begin(), chain.nodes.end() - 1}};
    const Constant reals = real(Constant({256}, every));
    if (std::ranges::any_of(reals.as<float>(), [](float x) { return std::isnan(x); })) return true;
    const Constant table = chain(Constant({256}, every));
    Graph& graph = chain.source.graph();
    result = graph.add({.op = Op::Lookup,
                        .inputs = {chain.source, graph.constant(table)},
                        .name = quantizer.inputs[0].producer()->name});
    return true;
  });
  return result;
}

/// For arithmetic and means, which take a quantization for each operand and for the result.
Value quantize_arithmetic(Node node, Quantization quantization) {
  for (Value& input : node.inputs) {
    const std::optional<Bytes> bytes = as_bytes(input);
    if (!bytes) return {};
    input = bytes->values;
    node.attributes.quantization.push_back(bytes->quantization);
  }
  node.attributes.quantization.push_back(quantization);
  return node.outputs[0].graph().add(std::move(node));
}

bool is_short_mean(const Node& node) {
  if (!takes_mean(node)) return false;
  Size count = 1;
  for (const int size : node.attributes.window) count = count * size;
  for (const int axis : node.attributes.axes) count = count * node.inputs[0].size(axis);
  return range_of(count).max <= static_cast<int64_t>(kernels::kMaxByteSum);
}

Value lower_quantize(const Node& quantizer, const Sweep& sweep) {
  const Value x = quantizer.inputs[0];
  const Node* source = x.producer();
  if (source == nullptr) return {};
  if (const Value table = tabulate(quantizer)) return table;
  if (!sweep.used_once(x)) return {};
  const Quantization quantization = quantizer.attributes.quantization[0];
  if (picks_elements(*source)) return hoist_quantize(quantizer, *source);
  if (is_product(source->op)) return quantize_product(*source, quantization);
  if (source->op == Op::Resample) return quantize_resize(x, quantization, sweep);
  if (source->op == Op::Binary || is_short_mean(*source)) {
    return quantize_arithmetic(*source, quantization);
  }
  return {};
}

}  // namespace

Value stay_quantized(const Node& node, const Sweep& sweep) {
  if (node.op == Op::Quantize) return lower_quantize(node, sweep);
  if (is_product(node.op)) return multiply_bytes(node);
  if (node.op == Op::Recurrent) return recur_on_bytes(node);
  if (node.op == Op::Cast) return cast_product(node);
  if (node.op == Op::Lookup) return hoist_lookup(node, sweep);
  if (node.op == Op::Reduce && node.attributes.reduction >= Reduction::ArgMax) {
    return find_among_bytes(node);
  }
  if (!picks_elements(node)) return {};
  return node.outputs[0].dtype() == DType::Int8 ? sink_sign(node) : sink_dequantize(node);
}

}  // namespace rt::converter
