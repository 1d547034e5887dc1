// Products are rebuilt on integers, and each tensor that is to be bytes passes through a Quantize
// and a Dequantize. From there on the graph is like one that arrived quantized.
#include "converter/quantize/apply_plan.h"

#include "converter/ir/build.h"
#include "converter/ir/layers.h"
#include "converter/passes/passes.h"
#include "converter/quantize/byte_tensors.h"
#include "converter/quantize/error_feedback.h"
#include "converter/quantize/masks.h"
#include "converter/quantize/patch_rows.h"
#include "converter/quantize/round_weights.h"
#include "converter/quantize/shared_ranges.h"
#include "runtime/core/ops/product.h"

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

Value gather_stored(const Node& node, IntegerWeights table) {
  Graph& graph = node.outputs[0].graph();
  const Value scales = graph.constant(Constant({std::ssize(table.scales), 1}, table.scales));
  const Value rows = gather(graph.constant(std::move(table.values)), node.inputs[1], 0);
  return cast(rows, DType::Float32) * gather(scales, node.inputs[1], 0);
}

Value multiply_stored(Node node, IntegerWeights weights) {
  Graph& graph = node.outputs[0].graph();
  node.inputs[ops::product::kWeights] = graph.constant(std::move(weights.values));
  node.set_input(ops::product::kScales,
                 graph.constant(Constant({std::ssize(weights.scales)}, weights.scales)));
  return graph.add(std::move(node));
}

/// Only the input has a scale of its own for each block.
Value multiply_in_blocks(const Node& linear, IntegerWeights weights, int block) {
  const auto blocks = static_cast<size_t>((weights.values.shape()[1] + block - 1) / block);
  lower::BlockWeights repeated = {.values = std::move(weights.values), .block = block};
  for (const float scale : weights.scales) {
    repeated.scales.insert(repeated.scales.end(), blocks, scale);
  }
  return lower::BlockMatrix(linear.outputs[0].graph(), std::move(repeated)).linear(linear);
}

/// Gives a product the cheaper form of its activation function, and tells whether it has one.
bool approximate_activation(Node& node) {
  UnaryFunction& function = node.attributes.unary;
  const bool gelu = function == UnaryFunction::Gelu || function == UnaryFunction::GeluTanh;
  if (!is_product(node.op) || (!gelu && function != UnaryFunction::Silu)) return false;
  function = gelu ? UnaryFunction::FastGelu : UnaryFunction::FastSilu;
  return true;
}

/// The entry of a key, which `make` gives if there is none. It stays in the map only if `keep`.
template <class Map, class Make>
typename Map::mapped_type cached(Map& map, const typename Map::key_type& key, bool keep,
                                 const Make& make) {
  if (!keep) return make();
  if (!map.contains(key)) map.emplace(key, make());
  return map.at(key);
}

}  // namespace

Quantizer::Quantizer(const Graph& graph, Ranges ranges, MomentsByNode moments, float mask_value)
    : graph_(graph),
      ranges_(std::move(ranges)),
      moments_(std::move(moments)),
      mask_value_(mask_value),
      masked_(find_masked(graph)),
      keeps_(!moments_.empty()) {}

Value Quantizer::in_blocks(const Node& node, const Key& key) {
  Graph& graph = node.outputs[0].graph();
  if (node.op == Op::BlockLinear) {
    Node quantizing = node;
    quantizing.attributes.dtype = schema::DType::UInt8;
    return graph.add(std::move(quantizing));
  }
  const Constant& floats = *weights_of(node).constant();
  const Choice choice = key.second;
  if (!matrices_.contains({&floats, choice})) {
    const auto round = [&] {
      const auto moments = block_moments_.find(weights_of(*key.first).constant());
      if (moments != block_moments_.end()) return fit_blocks(floats, *moments->second, choice);
      return round_blocks(floats, choice.bits, choice.block, choice.headroom);
    };
    matrices_.try_emplace({&floats, choice}, graph, cached(blocks_, key, keeps_, round));
    floats.forget();
  }
  const lower::BlockMatrix& matrix = matrices_.at({&floats, choice});
  return node.op == Op::Gather ? matrix.rows(node.inputs[1]) : matrix.linear(node);
}

/// Also corrects the bias of the node. The floats are freed afterwards, so that a large model
/// passes through one tensor at a time.
IntegerWeights Quantizer::rounded_weights(Node& node, const Node& original, Choice choice) {
  const int headroom = choice.headroom;
  const Constant& floats = *weights_of(node).constant();
  auto [weights, lost] = cached(rows_, {&original, headroom}, keeps_, [&] {
    std::pair<IntegerWeights, std::optional<Constant>> made = {round_weights(floats, headroom), {}};
    if (const auto moments = moments_.find(&original); moments != moments_.end()) {
      round_with_feedback(floats, *moments->second, headroom, made.first);
      made.second = lost_bias(floats, *moments->second, made.first);
    }
    return made;
  });
  floats.forget();
  // Where rows differ so widely in loudness that one scale will not do, a correction for the mean
  // row would drown the quiet ones.
  if (lost && choice.precision != Precision::Stored && !is_on_patch_rows(original, choice)) {
    const Value correction = node.inputs[0].graph().constant(std::move(*lost));
    const Value bias = node.input(ops::product::kBias);
    node.set_input(ops::product::kBias, bias ? bias + correction : correction);
  }
  return std::move(weights);
}

Value Quantizer::with_integer_weights(Node node, const Key& key) {
  const auto& [original, choice] = key;
  IntegerWeights weights = rounded_weights(node, *original, choice);
  if (node.op == Op::Gather) return gather_stored(node, std::move(weights));
  if (choice.precision == Precision::Stored) return multiply_stored(node, std::move(weights));
  approximate_activation(node);
  if (node.op == Op::Recurrent) return integer_recurrence(node, std::move(weights));
  if (is_on_patch_rows(node, choice)) {
    node = on_patch_rows(std::move(node));
    weights.values = Constant(DType::Int8, weights_of(node).constant()->shape(),
                              std::as_const(weights.values).as<std::byte>());
  }
  if (choice.precision == Precision::Blocks) {
    return multiply_in_blocks(node, std::move(weights), choice.block);
  }
  const Value x = node.inputs[0];
  if (choice.precision == Precision::Static) {
    const Quantization quantization = quantization_of(x, ranges_, original->inputs[0]);
    return static_product(node, quantize(x, quantization), quantization, std::move(weights));
  }
  // A scale for each row of a Linear, and for each image of a convolution.
  const int axis = node.op == Op::Linear ? x.rank() - 1 : 1;
  const Node measure = {.op = Op::DynamicQuantize, .inputs = {x}, .attributes = {.axis = axis}};
  return dynamic_product(node, x.graph().add_node(measure), std::move(weights));
}

std::vector<bool> Quantizer::byte_tensors(const Plan& plan) const {
  return find_byte_tensors(graph_, plan, ranges_);
}

std::unique_ptr<Graph> Quantizer::apply(const Plan& plan, const std::vector<bool>& in_bytes,
                                        const Rule& substitute) {
  const Ranges shared = share_ranges(graph_, in_bytes, ranges_);
  matrices_.clear();
  std::unique_ptr<Graph> result = rewritten(graph_, [&](Node node, const Sweep& sweep) {
    const Node& original = sweep.original();
    Value y = substitute ? substitute(node, sweep) : node.outputs[0];
    if (const auto entry = plan.find(&original); entry != plan.end()) {
      if (node.op != Op::Gather && node.op != Op::Recurrent && masked_[original.inputs[0].id()]) {
        node.inputs[0] = bound_mask(node.inputs[0], mask_value_);
      }
      // Weights that are fitted to their inputs gain more from that than from a scale for each
      // block.
      const auto moments = moments_.find(&original);
      const bool fitted = moments != moments_.end() && !moments->second->feedback.empty();
      const bool blocks = entry->second.precision == Precision::Blocks && !fitted;
      if (blocks && node.op == Op::Conv) node = on_patch_rows(std::move(node));
      y = blocks ? in_blocks(node, *entry) : with_integer_weights(node, *entry);
    } else if (y == node.outputs[0] && in_bytes[original.outputs[0].id()] &&
               approximate_activation(node)) {
      y = y.graph().add(std::move(node));
    }
    const size_t id = original.outputs[0].id();
    if (!in_bytes[id]) return y;
    const Quantization quantization = quantization_of(y, shared, original.outputs[0]);
    return dequantize(quantize(y, quantization), quantization);
  });
  lower_quantized(result);
  return result;
}

}  // namespace rt::converter
