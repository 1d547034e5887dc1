// Products are rebuilt on integers, and each tensor that is to be bytes passes through a Quantize
// and a Dequantize. From there on the graph is like one that arrived quantized.
#include "converter/ir/build.h"
#include "converter/ir/traits.h"
#include "converter/passes/passes.h"
#include "converter/quantize/byte_tensors.h"
#include "converter/quantize/error_feedback.h"
#include "converter/quantize/plan.h"
#include "converter/quantize/round_weights.h"
#include "runtime/ops/product.h"

namespace rt::converter {
namespace {

/// Elements that were picked from bytes keep their quantization, which costs no second rounding.
Quantization quantization_of(Value x, const Ranges& ranges, Value original) {
  while (x.producer() != nullptr && picks_elements(*x.producer()) &&
         x.producer()->op != Op::Concat && x.producer()->op != Op::Pad) {
    x = x.producer()->inputs[0];
  }
  const Node* source = x.from(Op::Dequantize);
  return source != nullptr ? source->attributes.quantization[0] : ranges.at(original.id());
}

/// Frees the floats afterwards, so that a large model passes through one tensor at a time.
IntegerWeights round_and_forget(Value weights, int headroom) {
  IntegerWeights rounded = round_weights(*weights.constant(), headroom);
  weights.constant()->forget();
  return rounded;
}

/// By the id of the float weights, which a plan gives one choice however many nodes read them.
using BlockMatrices = std::map<size_t, lower::BlockMatrix>;

Value in_blocks(const Node& node, Choice choice, BlockMatrices& matrices) {
  Graph& graph = node.outputs[0].graph();
  if (node.op == Op::BlockLinear) {
    Node quantizing = node;
    quantizing.attributes.dtype = schema::DType::UInt8;
    return graph.add(std::move(quantizing));
  }
  const Value weights = node.inputs[node.op == Op::Gather ? 0 : 1];
  if (!matrices.contains(weights.id())) {
    const Constant& floats = *weights.constant();
    matrices.try_emplace(weights.id(), graph,
                         round_blocks(floats, choice.bits, choice.block, choice.headroom));
    floats.forget();
  }
  const lower::BlockMatrix& matrix = matrices.at(weights.id());
  return node.op == Op::Gather ? matrix.rows(node.inputs[1]) : matrix.linear(node);
}

Value gather_stored(const Node& node) {
  Graph& graph = node.outputs[0].graph();
  IntegerWeights table = round_and_forget(node.inputs[0], 0);
  const Value scales = graph.constant(Constant({std::ssize(table.scales), 1}, table.scales));
  const Value rows = gather(graph.constant(std::move(table.values)), node.inputs[1], 0);
  return cast(rows, DType::Float32) * gather(scales, node.inputs[1], 0);
}

/// Also corrects the bias of the product.
IntegerWeights fit_weights(Node& product, const Node& original, int headroom,
                           const Moments& moments, FittedWeights& fitted) {
  const std::pair key = {&original, headroom};
  if (!fitted.contains(key)) {
    const Constant& floats = *product.inputs[1].constant();
    IntegerWeights rounded = round_weights(floats, headroom);
    round_with_feedback(floats, moments, headroom, rounded);
    Constant lost = lost_bias(floats, moments, rounded);
    fitted.try_emplace(key, std::move(rounded), std::move(lost));
    floats.forget();
  }
  const auto& [rounded, lost] = fitted.at(key);
  const Value correction = product.inputs[0].graph().constant(lost);
  const Value bias = product.input(ops::product::kBias);
  product.set_input(ops::product::kBias, bias ? bias + correction : correction);
  return rounded;
}

Value with_integer_weights(Node node, const Node& original, Choice choice, const Ranges& ranges,
                           const MomentsByNode& moments, FittedWeights& fitted) {
  if (choice.precision == Precision::Stored) return gather_stored(node);
  const Value x = node.inputs[0];
  IntegerWeights weights =
      moments.contains(&original)
          ? fit_weights(node, original, choice.headroom, *moments.at(&original), fitted)
          : round_and_forget(node.inputs[1], choice.headroom);
  if (node.op == Op::Recurrent) return integer_recurrence(node, std::move(weights));
  if (choice.precision == Precision::Static) {
    const Quantization quantization = quantization_of(x, ranges, original.inputs[0]);
    return static_product(node, quantize(x, quantization), quantization, std::move(weights));
  }
  // A scale for each row of a Linear, and for each image of a convolution.
  const int axis = node.op == Op::Linear ? x.rank() - 1 : 1;
  const Node measure = {.op = Op::DynamicQuantize, .inputs = {x}, .attributes = {.axis = axis}};
  return dynamic_product(node, x.graph().add_node(measure), std::move(weights));
}

}  // namespace

std::unique_ptr<Graph> apply_plan(const Graph& graph, const Plan& plan, const Ranges& ranges,
                                  const MomentsByNode& moments, FittedWeights* fitted) {
  FittedWeights own;
  const std::vector<bool> in_bytes = find_byte_tensors(graph, plan, ranges);
  BlockMatrices matrices;
  std::unique_ptr<Graph> result = rewritten(graph, [&](const Node& node, const Sweep& sweep) {
    const Node& original = sweep.original();
    Value y = node.outputs[0];
    if (const auto entry = plan.find(&original); entry != plan.end()) {
      const Choice choice = entry->second;
      y = choice.precision == Precision::Blocks
              ? in_blocks(node, choice, matrices)
              : with_integer_weights(node, original, choice, ranges, moments,
                                     fitted != nullptr ? *fitted : own);
    }
    const size_t id = original.outputs[0].id();
    if (!in_bytes[id]) return y;
    const Quantization quantization = quantization_of(y, ranges, original.outputs[0]);
    return dequantize(quantize(y, quantization), quantization);
  });
  lower_quantized(result);
  return result;
}

}  // namespace rt::converter
