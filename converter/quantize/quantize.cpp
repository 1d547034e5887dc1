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

/// Those whose weights get a scale for each channel.
std::vector<const Node*> fitted_products(const Graph& graph, const Plan& plan) {
  std::vector<const Node*> products = graph.nodes();
  std::erase_if(products, [&](const Node* node) {
    return !is_product(node->op) || !plan.contains(node) ||
           plan.at(node).precision == Precision::Blocks;
  });
  return products;
}

}  // namespace

Outcome quantize_graph(std::unique_ptr<Graph>& graph, const Options& options,
                       const ImageOptions& images) {
  const auto& [mode, calibration, keep_float, mask_value, weight_bits, max_error, explain] =
      options.quantize;
  if (mode == QuantizeMode::None || (mode == QuantizeMode::Auto && arrived_quantized(*graph))) {
    if (weight_bits == 8) return {};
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
  const auto samples = calibration.empty() ? nullptr : open_samples(calibration, *graph, images);
  Ranges ranges;
  if (samples && mode != QuantizeMode::Dynamic) {
    ranges = calibrate(*graph, *samples, options.progress);
  }
  const Plan plan = make_plan(*graph, ranges, options.quantize);
  MomentsByNode moments;
  if (const std::vector<const Node*> products = fitted_products(*graph, plan);
      samples && !products.empty()) {
    moments = measure_inputs(*graph, products, *samples, options.progress);
  }
  graph = apply_plan(*graph, plan, ranges, moments);
  return {};
}

}  // namespace rt::converter
