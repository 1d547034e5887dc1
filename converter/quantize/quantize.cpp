#include "converter/quantize/quantize.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/ir/traits.h"
#include "converter/quantize/masks.h"
#include "converter/quantize/plan.h"

namespace rt::converter {
namespace {

/// Whoever quantized such a model has also chosen what stays float.
bool arrived_quantized(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    return is_product(node->op) && node->inputs[1].dtype() == DType::Int8;
  });
}

}  // namespace

void quantize_graph(std::unique_ptr<Graph>& graph, const Options& options,
                    const ImageOptions& images) {
  const auto& [mode, calibration, keep_float, mask_value, weight_bits] = options.quantize;
  if (mode == QuantizeMode::None || (mode == QuantizeMode::Auto && arrived_quantized(*graph))) {
    if (weight_bits == 8) return;
    fail("--weight-bits {} needs float weights to quantize; {}", weight_bits,
         mode == QuantizeMode::None ? "leave out --quantize none"
                                    : "this model is quantized already");
  }
  if (mode == QuantizeMode::Static && calibration.empty()) {
    fail(
        "--quantize static needs sample inputs; add --calibration DATA, or use --quantize dynamic");
  }
  const Plan candidates = make_plan(*graph, {}, options.quantize);
  bound_masks(graph, mask_value, [&](const Node& node) {
    return candidates.contains(&node) || (node.op == Op::DepthwiseConv && !calibration.empty());
  });
  Ranges ranges;
  if (mode != QuantizeMode::Dynamic && !calibration.empty()) {
    ranges = calibrate(*graph, *open_samples(calibration, *graph, images), options.progress);
  }
  graph = apply_plan(*graph, make_plan(*graph, ranges, options.quantize), ranges);
}

}  // namespace rt::converter
