#include "converter/quantize/plan.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "converter/ir/integer_depth.h"
#include "converter/ir/layers.h"
#include "converter/passes/match.h"
#include "converter/quantize/byte_tensors.h"
#include "converter/quantize/cost.h"
#include "converter/quantize/patch_rows.h"
#include "runtime/core/ops/attention.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

/// A smaller table would save too few bytes to be worth any error.
constexpr size_t kLeastStoredTable = 1 << 18;
constexpr size_t kLeastStoredMatrix = 1 << 16;

Choice coarse_blocks(const Target& target) {
  return {.precision = Precision::Blocks, .headroom = target.useful_headroom(8)};
}
Choice fine_blocks(const Target& target) {
  return {.precision = Precision::Blocks, .headroom = target.useful_headroom(4), .block = 32};
}

bool has_ordinary_floats(Value x) {
  const bool ordinary =
      std::ranges::all_of(x.constant()->as<float>(), [](float w) { return is_ordinary(w); });
  x.constant()->forget();
  return ordinary;
}

/// An input that was uint8, as a camera's is, has a range without any data.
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

Choice first_choice(const Target& target, const Node& layer, const Ranges& ranges) {
  if (layer.op == Op::BlockLinear) return {Precision::Blocks};
  if (layer.op == Op::Gather) return {Precision::Stored, 0};
  // The depthwise kernel needs no headroom.
  if (layer.op == Op::DepthwiseConv) return {Precision::Static, 0};
  return {is_calibrated(layer, ranges) ? Precision::Static : Precision::Dynamic,
          useful_headroom(target, layer, 16)};
}

/// A BlockLinear neither gives uint8 nor adds it, as a Linear may where the source model had
/// quantized the tensors around it.
bool has_float_result(const Node& node) {
  const Value residual = node.input(ops::product::kResidual);
  return node.outputs[0].dtype() == DType::Float32 &&
         (!residual || residual.dtype() == DType::Float32);
}

/// The projections that give grouped-query attention its values. They have few weights, whose
/// errors reach several heads.
std::set<const Node*> narrow_value_projections(const Graph& graph) {
  std::set<const Node*> found;
  for (const Node* node : graph.nodes()) {
    if (node->op != Op::Attention) continue;
    const Node* linear = unreshaped(node->inputs[ops::AttentionInput::Value]).from(Op::Linear);
    if (linear == nullptr) continue;
    const Value weights = linear->inputs[1];
    if (2 * at_largest(weights.size(0)) <= at_largest(weights.size(1))) found.insert(linear);
  }
  return found;
}

bool can_be_blocks(const Node& node) { return node.op == Op::Linear && has_float_result(node); }

/// Such a layer is bound by its products, even beside a decoder, as an encoder of sound is.
bool has_many_rows(const Node& layer) {
  constexpr int64_t kManyRows = 512;
  const Value x = layer.inputs[0];
  return range_of(x.shape().elements(0, x.rank() - 1)).min >= kManyRows;
}

/// Whether a scale for each position takes hardly longer than one for the image.
bool are_positions_cheap(const Target& target, const Node& conv) {
  return is_pointwise(conv) || estimated_time(target, conv, Choice{.by_position = true}) <=
                                   1.15 * estimated_time(target, conv, Choice{});
}

/// Turns the choices for linear layers into Blocks where that is called for, and lets a table of
/// embeddings share the weights of such a layer.
void choose_blocks(const Target& target, const Graph& graph, int bits, Plan& plan) {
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

  const std::set<const Node*> sensitive = narrow_value_projections(graph);
  std::set<const Constant*> in_blocks;
  for (auto& [node, choice] : plan) {
    const bool wanted =
        bits == 4 || (decodes && choice.precision == Precision::Dynamic && !has_many_rows(*node));
    if (!wanted || !can_be_blocks(*node)) continue;
    const Constant* weights = node->inputs[1].constant();
    choice = coarse_blocks(target);
    if (!sensitive.contains(node)) choice.bits = bits;
    // A language model loses most to errors in its output layer.
    if (vocabularies.contains(weights)) choice = fine_blocks(target);
    in_blocks.insert(weights);
  }
  for (auto& [node, choice] : plan) {
    if (choice.precision == Precision::Stored && in_blocks.contains(node->inputs[0].constant())) {
      choice = fine_blocks(target);
    }
  }
}

}  // namespace

Plan make_plan(const Graph& graph, const Ranges& ranges, const QuantizeOptions& options,
               Reasons* left_out) {
  const Target& target = find_target(options.target);
  Plan plan;
  Reasons reasons;
  const std::set<std::string_view> kept(options.keep_float.begin(), options.keep_float.end());
  for (const Node* node : graph.nodes()) {
    if (!is_layer(*node)) continue;
    if (kept.contains(node->name)) {
      reasons[node] = "named by --keep-float";
    } else if (const char* reason = obstacle(*node, ranges)) {
      reasons[node] = reason;
    } else {
      plan[node] = first_choice(target, *node, ranges);
    }
  }
  choose_blocks(target, graph, options.weight_bits, plan);
  if (left_out != nullptr) *left_out = std::move(reasons);
  return plan;
}

void drop_no_faster(const Target& target, const Graph& graph, const Ranges& ranges, Plan& plan,
                    Reasons& left_out) {
  // In nanoseconds on a desktop, whatever the target. A model that takes less is meant for a
  // microcontroller, where its size counts.
  constexpr double kLeastTime = 100e3;
  // The estimates are too rough to tell a smaller gain from none.
  constexpr double kLeastGain = 0.15;
  if (estimated_time(targets().front(), graph, {}) < kLeastTime) return;
  const std::vector<bool> is_uint8 = find_byte_tensors(graph, plan, ranges);
  std::erase_if(plan, [&](const auto& entry) {
    const auto& [node, choice] = entry;
    const Value x = node->inputs[0];
    double as_float = estimated_time(target, *node, std::nullopt);
    double as_int8 = estimated_time(target, *node, choice);
    if (choice.precision == Precision::Static) {
      if (is_uint8[x.id()] || x.from(Op::Dequantize) != nullptr) return false;
      // The chain of uint8 would start after this layer instead of before it.
      as_int8 += quantizing_time(target, x);
      as_float += quantizing_time(target, node->outputs[0]);
    } else {
      as_float *= 1 - kLeastGain;
    }
    if (choice.precision == Precision::Blocks || as_int8 <= as_float) return false;
    left_out[node] = "no faster in int8: too few products for each element to be quantized";
    return true;
  });
}

std::vector<std::optional<Choice>> ladder(const Target& target, const Node& layer, Choice first) {
  const bool by_rows = first.precision != Precision::Blocks && layer.op != Op::Gather &&
                       layer.op != Op::DepthwiseConv;
  const bool has_patches = has_patch_rows(layer);
  std::vector<std::optional<Choice>> choices;
  const auto add = [&](bool possible, Choice choice) {
    choices.push_back(possible ? choice : choices.empty() ? first : choices.back());
  };
  const auto add_headrooms = [&](bool possible, Precision precision, bool by_position) {
    for (const int most : {16, 8, 4}) {
      const int headroom = !possible     ? 0
                           : by_position ? target.useful_headroom(most)
                                         : useful_headroom(target, layer, most);
      add(possible, {.precision = precision, .headroom = headroom, .by_position = by_position});
    }
  };
  add_headrooms(by_rows, first.precision, false);
  add_headrooms(by_rows, Precision::Dynamic, has_patches && are_positions_cheap(target, layer));
  add_headrooms(by_rows, Precision::Dynamic, has_patches);
  const bool by_blocks = (can_be_blocks(layer) || (has_patches && has_float_result(layer))) &&
                         first != fine_blocks(target);
  add(by_blocks, coarse_blocks(target));
  // A table's step is the one that an output layer can share.
  add(by_blocks || layer.op == Op::Gather, fine_blocks(target));

  const bool stores = (layer.op == Op::Linear || layer.op == Op::Conv) &&
                      layer.inputs[1].constant()->elements() >= kLeastStoredMatrix;
  add(stores, {Precision::Stored, 0});
  if (!stores && layer.op != Op::Gather) choices.back().reset();
  return choices;
}

}  // namespace rt::converter
