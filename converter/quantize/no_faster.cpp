#include "converter/quantize/no_faster.h"

#include "converter/quantize/byte_tensors.h"
#include "converter/quantize/cost.h"

namespace rt::converter {
namespace {

/// In a model with fewer layers or nanoseconds, there is little to win, and a few float layers
/// would undo the conversion that was asked for.
constexpr size_t kLeastLayers = 8;
constexpr double kLeastTime = 100e3;
/// A layer with a smaller share of the model's time makes no difference to it.
constexpr double kLeastShare = 0.005;
/// The estimates are too rough to tell a smaller gain from none.
constexpr double kLeastGain = 0.15;

}  // namespace

Reasons find_no_faster(const Graph& graph, const Plan& plan, const Ranges& ranges) {
  const double total = float_time(graph);
  if (plan.size() < kLeastLayers || total < kLeastTime) return {};
  const std::vector<bool> in_bytes = find_byte_tensors(graph, plan, ranges);
  Reasons reasons;
  for (const auto& [node, choice] : plan) {
    const bool is_static = choice.precision == Precision::Static;
    if (!(is_static || choice.precision == Precision::Dynamic) || !is_small(*node)) continue;
    double as_float = estimated_time(*node, std::nullopt);
    double as_int8 = estimated_time(*node, choice);
    if (is_static) {
      if (in_bytes[node->inputs[0].id()] || node->inputs[0].from(Op::Dequantize) != nullptr) {
        continue;
      }
      // The chain of bytes would start after this layer instead of before it.
      as_int8 += quantizing_time(node->inputs[0]);
      as_float += quantizing_time(node->outputs[0]);
    }
    if (as_int8 > kLeastShare * total && as_int8 > (is_static ? 1 : 1 - kLeastGain) * as_float) {
      reasons[node] = "no faster in int8: too few products for each element to be quantized";
    }
  }
  return reasons;
}

}  // namespace rt::converter
