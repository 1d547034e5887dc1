#include "converter/quantize/quantize.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/ir/traits.h"
#include "converter/quantize/balance.h"
#include "converter/quantize/center.h"
#include "converter/quantize/compare_layers.h"
#include "converter/quantize/cost.h"
#include "converter/quantize/hold_out.h"
#include "converter/quantize/layers.h"
#include "converter/quantize/masks.h"
#include "converter/quantize/search.h"
#include "converter/warning.h"
#include "converter/writer/states.h"

namespace rt::converter {
namespace {

/// Whoever quantized such a model has also chosen what stays float.
bool arrived_quantized(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    return is_product(node->op) && node->inputs[1].dtype() == DType::Int8;
  });
}

void check_options(const QuantizeOptions& options, bool quantizes) {
  if (!quantizes && options.weight_bits != 8) {
    fail("--weight-bits {} needs float weights to quantize; {}", options.weight_bits,
         options.mode == QuantizeMode::None ? "leave out --quantize none"
                                            : "this model is quantized already");
  }
  if (!quantizes || !options.calibration.empty()) return;
  if (options.mode == QuantizeMode::Static) {
    fail(
        "--quantize static needs sample inputs; add --calibration DATA, or use --quantize dynamic");
  }
  if (options.max_error) {
    fail("--max-error needs sample inputs to measure the error on; add --calibration DATA");
  }
}

/// The ranges without those that only wide linear layers read. A scale for each row costs such a
/// layer little time, and is far more exact.
Ranges worth_fixing(const Graph& graph, Ranges ranges) {
  std::map<size_t, bool> measured;
  for (const Node* node : graph.nodes()) {
    if (!is_product(node->op)) continue;
    const bool cheap =
        node->op == Op::Linear && estimated_time(*node, Choice{Precision::Dynamic}) <=
                                      1.25 * estimated_time(*node, Choice{Precision::Static});
    measured.try_emplace(node->inputs[0].id(), true).first->second &= cheap;
  }
  std::erase_if(ranges, [&](const auto& entry) { return measured[entry.first]; });
  return ranges;
}

/// Layers in blocks have no say, since an outlier there widens the step of one block alone.
void even_out_channels(std::unique_ptr<Graph>& graph, const Samples& samples,
                       const QuantizeOptions& options, const Progress& progress) {
  for (const auto step : {center_norms, balance_channels}) {
    const Plan plan = make_plan(*graph, {}, options);
    const auto is_quantized = [&](const Node& node) {
      if (node.op == Op::DepthwiseConv) return options.mode != QuantizeMode::Dynamic;
      return plan.contains(&node) && plan.at(&node).precision != Precision::Blocks;
    };
    step(graph, samples, is_quantized, progress);
    copy_results_of_states(*graph);
  }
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

std::vector<LayerOutcome> describe_layers(const Graph& graph, const Decisions& decisions,
                                          bool explain) {
  std::vector<LayerOutcome> layers;
  for (const Node* node : layers_of(graph, decisions.first)) {
    layers.push_back(describe_layer(*node, decisions));
    if (explain && decisions.final.contains(node)) {
      layers.back().weight_error = weight_error(*node, decisions.final.at(node));
    }
  }
  return layers;
}

void warn_if_mostly_float(const Decisions& decisions, double max_error) {
  double all = 0;
  double lost = 0;
  for (const auto& [node, choice] : decisions.first) {
    const auto work = static_cast<double>(multiply_adds(*node));
    all += work;
    if (!decisions.final.contains(node)) lost += work;
  }
  if (lost <= all / 2) return;
  warn(
      "to keep the error within {:g}, most of the model stays in float ({:.0f}% of the "
      "multiply-adds); check the calibration data, or allow more with --max-error",
      max_error, 100 * lost / all);
}

void judge_fixed_mode(const Search& search, std::optional<double> max_error) {
  if (search.worst_error() <= max_error.value_or(kDefaultMaxError)) return;
  const OutputOutcome worst = std::ranges::max(search.outputs(), {}, &OutputOutcome::error);
  if (max_error) {
    fail(
        "output '{}' has an error of {:.3g}, above --max-error {:g}; use --quantize auto, which "
        "gives the most harmful layers more precision, or allow more",
        worst.name, worst.error, *max_error);
  }
  warn("output '{}' has an error of {:.3g}; --quantize auto would keep it within {:g}", worst.name,
       worst.error, kDefaultMaxError);
}

/// What a detector looks for drives it far beyond anything else. Ranges and factors from samples
/// without it would clip just those values, and no held-out sample would show the harm.
bool shows_extremes(Graph& graph, const std::vector<Sample>& samples, QuantizeMode mode) {
  const Ranges no_ranges;
  const MomentsByNode no_moments;
  const std::optional<std::string> idle =
      Judge(graph, no_ranges, no_moments, samples).idle_detector();
  if (idle && mode != QuantizeMode::Dynamic) {
    warn(
        "output '{}' passes 0.5 in few samples, so {}; add samples that show what the model should "
        "find",
        *idle,
        mode == QuantizeMode::Auto ? "ranges are measured in each run, which is slower"
                                   : "the fixed ranges will probably clip its finds");
  }
  return !idle;
}

Outcome quantize_with_data(std::unique_ptr<Graph>& graph, const Samples& samples,
                           const QuantizeOptions& options, const Progress& progress) {
  const bool decodes = std::ranges::any_of(graph->states, &State::context);
  const Split split = hold_out(samples, !graph->states.empty() && !decodes);
  copy_results_of_states(*graph);
  const bool trusted = shows_extremes(*graph, split.trials, options.mode);
  if (trusted) even_out_channels(graph, *split.calibration, options, progress);

  const bool automatic = options.mode == QuantizeMode::Auto;
  Ranges ranges;
  if (options.mode == QuantizeMode::Static || (automatic && trusted)) {
    ranges = calibrate(*graph, *split.calibration, progress);
  }
  if (automatic) ranges = worth_fixing(*graph, std::move(ranges));
  Decisions decisions;
  decisions.first = make_plan(*graph, ranges, options, &decisions.left_out);
  MomentsByNode moments;
  if (const auto products = fitted_products(*graph, decisions.first); !products.empty()) {
    moments = measure_inputs(*graph, products, *split.calibration, progress);
  }

  Judge judge(*graph, ranges, moments, split.trials);
  Search search(*graph, decisions.first, judge, progress);
  const std::optional max_error =
      automatic ? options.max_error.value_or(kDefaultMaxError) : options.max_error;
  if (automatic) {
    search.meet(*max_error);
  } else {
    judge_fixed_mode(search, max_error);
  }
  if (options.explain) search.measure_harms();
  decisions.final = search.plan();
  decisions.harms = search.harms();
  if (automatic) warn_if_mostly_float(decisions, *max_error);

  Outcome outcome = {.layers = describe_layers(*graph, decisions, options.explain),
                     .outputs = search.outputs(),
                     .calibration_samples = split.calibration->size(),
                     .held_out_samples = split.held_out ? judge.samples() : 0,
                     .max_error = max_error};
  std::unique_ptr<Graph> result = judge.build(decisions.final);
  if (options.explain) {
    copy_results_of_states(*result);
    compare_layers(*graph, *result, layers_of(*graph, decisions.first), split.trials,
                   outcome.layers);
  }
  graph = std::move(result);
  return outcome;
}

}  // namespace

Outcome quantize_graph(std::unique_ptr<Graph>& graph, const Options& all_options,
                       const ImageInput* image) {
  const QuantizeOptions& options = all_options.quantize;
  const bool quantizes = options.mode != QuantizeMode::None &&
                         !(options.mode == QuantizeMode::Auto && arrived_quantized(*graph));
  check_options(options, quantizes);
  if (!quantizes) return {.layers = describe_layers(*graph, {}, false)};

  const bool has_data = !options.calibration.empty();
  const Plan candidates = make_plan(*graph, {}, options);
  bound_masks(graph, options.mask_value, [&](const Node& node) {
    return candidates.contains(&node) || (node.op == Op::DepthwiseConv && has_data);
  });
  if (has_data) {
    const std::unique_ptr<Samples> samples = open_samples(options.calibration, *graph, image);
    return quantize_with_data(graph, *samples, options, all_options.progress);
  }
  Decisions decisions;
  decisions.first = decisions.final = make_plan(*graph, {}, options, &decisions.left_out);
  Outcome outcome = {.layers = describe_layers(*graph, decisions, options.explain)};
  graph = apply_plan(*graph, decisions.final, {});
  return outcome;
}

}  // namespace rt::converter
