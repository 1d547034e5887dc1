#include "converter/quantize/plan.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "converter/ir/integer_depth.h"
#include "converter/ir/traits.h"
#include "converter/passes/match.h"
#include "converter/quantize/cost.h"
#include "converter/quantize/fragile.h"
#include "converter/quantize/masks.h"
#include "converter/quantize/no_faster.h"
#include "runtime/ops/product.h"

namespace rt::converter {
namespace {

/// A smaller table would save too few bytes to be worth any error.
constexpr size_t kLeastStoredTable = 1 << 18;

bool has_ordinary_floats(Value x) {
  const bool ordinary = std::ranges::all_of(x.constant()->as<float>(), is_ordinary);
  x.constant()->forget();
  return ordinary;
}

/// An input that was bytes, as a camera's is, has a range without any data.
bool is_calibrated(const Node& layer, const Ranges& ranges) {
  const Value x = layer.inputs[0];
  return is_product(layer.op) && (ranges.contains(x.id()) || x.from(Op::Dequantize) != nullptr);
}

/// Why a layer cannot be quantized, or null if it can.
const char* obstacle(const Node& layer, const Ranges& ranges) {
  if (layer.op == Op::BlockLinear) return nullptr;
  const Value weights = weights_of(layer);
  if (weights.dtype() != DType::Float32) return "quantized in the source";
  if (layer.op == Op::Gather) {
    if (weights.size(1).value() < 16 || weights.constant()->elements() < kLeastStoredTable) {
      return "a small table, where int8 would save few bytes";
    }
  } else if (weights.size(-1).value() > kMaxIntegerDepth) {
    return "too deep: its integer sums could overflow";
  }
  if (!has_ordinary_floats(weights)) return "some weights are huge or not finite";
  if (layer.op == Op::DepthwiseConv && !is_calibrated(layer, ranges)) {
    return "depthwise without a calibrated range: measuring its input would outlast its products";
  }
  return nullptr;
}

Choice first_choice(const Node& layer, const Ranges& ranges) {
  if (layer.op == Op::BlockLinear) return {Precision::Blocks};
  if (layer.op == Op::Gather) return {Precision::Stored, 0};
  // The depthwise kernel needs no headroom.
  if (layer.op == Op::DepthwiseConv) return {Precision::Static, 0};
  return {is_calibrated(layer, ranges) ? Precision::Static : Precision::Dynamic};
}

/// A BlockLinear neither gives bytes nor adds them, as a Linear may where the source model had
/// quantized the tensors around it.
bool can_be_blocks(const Node& node) {
  const Value residual = node.input(ops::product::kResidual);
  return node.op == Op::Linear && node.outputs[0].dtype() == DType::Float32 &&
         (!residual || residual.dtype() == DType::Float32);
}

/// Turns the choices for linear layers into Blocks where that is called for, and lets a table of
/// embeddings share the weights of such a layer.
void choose_blocks(const Graph& graph, int bits, Plan& plan) {
  // A language model loses most to errors in its output layer.
  constexpr Choice kForVocabulary = {.precision = Precision::Blocks, .headroom = 4, .block = 32};
  const bool decodes = std::ranges::any_of(graph.states, &State::context);
  std::set<const Constant*> tables;
  for (const auto& [node, choice] : plan) {
    if (choice.precision == Precision::Stored) tables.insert(node->inputs[0].constant());
  }
  std::set<const Constant*> vocabularies = tables;
  for (const Port& port : graph.outputs) {
    const Node* last = unreshaped(port.value).from(Op::Linear);
    if (decodes && last != nullptr) vocabularies.insert(last->inputs[1].constant());
  }

  std::set<const Constant*> in_blocks;
  for (auto& [node, choice] : plan) {
    const bool wanted = bits == 4 || (decodes && choice.precision == Precision::Dynamic);
    if (!wanted || !can_be_blocks(*node)) continue;
    const Constant* weights = node->inputs[1].constant();
    choice = vocabularies.contains(weights)
                 ? kForVocabulary
                 : Choice{.precision = Precision::Blocks, .headroom = 8, .bits = bits};
    in_blocks.insert(weights);
  }
  for (auto& [node, choice] : plan) {
    if (choice.precision == Precision::Stored && in_blocks.contains(node->inputs[0].constant())) {
      choice = kForVocabulary;
    }
  }
}

/// A network whose work is mostly in small layers has few weights over which errors could cancel,
/// and their products are only a part of its time. So they trade headroom for finer weights.
void refine_compact_network(Plan& plan) {
  uint64_t all = 0;
  uint64_t in_small = 0;
  for (const auto& [node, choice] : plan) {
    all += multiply_adds(*node);
    if (is_small(*node)) in_small += multiply_adds(*node);
  }
  if (2 * in_small <= all) return;
  constexpr Choice kFiner = {Precision::Dynamic, 8};
  for (auto& [node, choice] : plan) {
    if (choice.precision == Precision::Dynamic && is_small(*node) &&
        estimated_time(*node, kFiner) < estimated_time(*node, std::nullopt)) {
      choice = kFiner;
    }
  }
}

}  // namespace

Value weights_of(const Node& node) {
  if (node.op == Op::Gather) {
    const Value table = node.inputs[0];
    const bool embeds =
        node.attributes.axis == 0 && table.rank() == 2 && table.dtype() == DType::Float32;
    return embeds ? table : Value();
  }
  const bool multiplies =
      is_product(node.op) || node.op == Op::Recurrent || node.op == Op::BlockLinear;
  return multiplies ? node.inputs[1] : Value();
}

bool has_weights(const Node& node) {
  const Value weights = weights_of(node);
  return weights && weights.constant() != nullptr && weights.constant()->elements() > 0;
}

bool is_small(const Node& layer) { return weights_of(layer).constant()->elements() <= 1 << 15; }

Plan make_plan(const Graph& graph, const Ranges& ranges, const QuantizeOptions& options,
               Reasons* left_out) {
  Plan plan;
  Reasons reasons;
  const std::set<std::string_view> kept(options.keep_float.begin(), options.keep_float.end());
  for (const Node* node : graph.nodes()) {
    if (!has_weights(*node)) continue;
    if (kept.contains(node->name)) {
      reasons[node] = "named by --keep-float";
    } else if (const char* reason = obstacle(*node, ranges)) {
      reasons[node] = reason;
    } else {
      plan[node] = first_choice(*node, ranges);
    }
  }
  choose_blocks(graph, options.weight_bits, plan);

  const auto leave_out = [&](const Reasons& found) {
    for (const auto& [node, reason] : found) {
      if (plan.erase(node) != 0) reasons[node] = reason;
    }
  };
  if (options.mode == QuantizeMode::Auto) {
    leave_out(find_fragile(graph));
    // Ranges that are still to come would change the times.
    if (options.calibration.empty() || !ranges.empty()) {
      leave_out(find_no_faster(graph, plan, ranges));
    }
    // With data, what these guess at is measured instead.
    if (options.calibration.empty()) {
      leave_out(find_lopsided(graph, plan));
      refine_compact_network(plan);
    }
  }
  if (left_out != nullptr) *left_out = std::move(reasons);
  return plan;
}

}  // namespace rt::converter
