#include "converter/report/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "converter/error.h"
#include "converter/ir/data_dimensions.h"
#include "converter/report/figures.h"
#include "runtime/files/printable.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::converter::report {
namespace {

constexpr size_t kNameLength = 60;
constexpr size_t kMostLines = 5;

/// A line for each of the items, or for the worst of them if they are many.
template <class T, class Badness, class Describe>
std::string list_worst(std::vector<T> items, Badness badness, Describe describe) {
  const size_t shown = items.size() > kMostLines ? kMostLines - 1 : items.size();
  if (shown < items.size()) {
    std::ranges::stable_sort(items, std::greater(),
                             [&](const T& item) { return nan_as_worst(badness(item)); });
  }
  std::string text;
  for (size_t i = 0; i < shown; ++i) {
    text += fmt::format("    {}: {}\n", short_name(items[i].name, kNameLength), describe(items[i]));
  }
  if (shown < items.size()) text += fmt::format("    and {} more\n", items.size() - shown);
  return text;
}

std::string describe_image_model(const Conversion& conversion) {
  std::string text;
  for (const std::string& note : conversion.image_notes) text += "  " + io::printable(note) + "\n";
  return text;
}

/// The bounds that neither the graph nor its shapes imply.
std::string describe_computed_sizes(const Graph& graph) {
  std::set<std::string> seen;
  std::string text;
  for (const Node* node : graph.nodes()) {
    if (node->op != Op::Trim) continue;
    const Dimension& dimension = graph.algebra()->dimensions()[node->attributes.dimension];
    const std::string flag = flag_of(dimension);
    if (flag.empty() || !seen.insert(flag).second) continue;
    text +=
        fmt::format("  a size of {} depends on data, and may be up to {}; --dim {}=MAX sets that\n",
                    short_name(node->name, kNameLength), dimension.range.max, flag);
  }
  return text;
}

bool is_encoder_decoder(const Model& model) {
  return model.graph_name(1) == text::kEncoderGraph && model.metadata(text::kStartTokenKey);
}

std::string describe_work(const Model& model) {
  const Work work(model);
  if (work.all == 0) return "";
  return fmt::format(
      "  multiply-adds in int8: {}{}\n", percent(work.int8_share()),
      work.cached_attention > 0 ? " outside attention, which grows with the text" : "");
}

std::string describe_attention(const Model& model) {
  size_t all = 0;
  size_t int8 = 0;
  for (size_t i = 0; i < model.operator_count(); ++i) {
    const OperatorInfo info = model.operator_info(i);
    if (info.type != "Attention") continue;
    ++all;
    if (info.precision == "int8") ++int8;
  }
  if (all == 0) return "";
  return fmt::format("  attention{} in int8: {} of {}\n",
                     model.context() != 0 ? " and KV cache" : "", int8, counted(all, "layer"));
}

/// Of each graph that runs for one answer.
std::string describe_precisions(const Model& model) {
  if (!is_encoder_decoder(model)) return describe_work(model) + describe_attention(model);
  const Model encoder =
      unwrap(Model::view(model.bytes(), {.check_hash = false, .graph = text::kEncoderGraph}));
  return fmt::format("  encoder:\n  {}  decoder:\n  {}  {}", describe_work(encoder),
                     describe_work(model), describe_attention(model));
}

std::string describe_removed(Removed removed) {
  if (removed.channels == 0) return "";
  return fmt::format("  removed as constant or unused: {}, with {} multiply-adds\n",
                     counted(removed.channels, "channel"), in_thousands(removed.multiply_adds));
}

std::string describe_outputs(const Outcome& outcome) {
  if (outcome.outputs.empty()) return "";
  const auto describe = [&](const OutputOutcome& output) {
    return describe_error(output, outcome.allowance) + ", " + describe_further_figures(output);
  };
  return fmt::format("  against the source model, on {}:\n", outcome.samples) +
         list_worst(outcome.outputs, relative_error, describe);
}

/// Wrong preprocessing spoils a calibration, and no figure that is measured on the same data shows
/// it.
std::string describe_calibration(const Graph& graph, const Outcome& outcome) {
  std::vector<Port> inputs = graph.inputs;
  std::erase_if(inputs, [](const Port& port) { return !port.calibrated_range; });
  if (inputs.empty() && outcome.preprocessing.empty()) return "";
  const auto describe = [](const Port& port) {
    const auto [min, max] = port.calibrated_range.value_or(std::pair(0.0F, 0.0F));
    return fmt::format("from {} to {}", number(min), number(max));
  };
  const std::string data =
      outcome.preprocessing.empty() ? "arrays as they are" : outcome.preprocessing;
  return fmt::format("  calibrated on {}; real inputs must be prepared alike\n", data) +
         list_worst(
             inputs, [](const Port&) { return 0; }, describe);
}

std::string describe_signatures(const Conversion& conversion) {
  std::string text;
  for (const Conversion& sibling : conversion.siblings) {
    text += fmt::format(
        "  also signature {}, beside {}\n{}", short_name(sibling.graph->name, kNameLength),
        short_name(conversion.graph->name, kNameLength), describe_outputs(sibling.outcome));
  }
  for (const std::string& name : conversion.left_out) {
    text += fmt::format("  signature left out: {}\n", short_name(name, kNameLength));
  }
  return text;
}

std::string describe_raised_layers(const Outcome& outcome) {
  std::vector<LayerOutcome> raised;
  std::ranges::copy_if(outcome.layers, std::back_inserter(raised), &LayerOutcome::raised);
  if (raised.empty()) return "";
  const auto sensitivity = [](const LayerOutcome& layer) {
    return layer.first_sensitivity.value_or(0);
  };
  return fmt::format("  given more precision, {} of {}:\n", raised.size(),
                     counted(outcome.layers.size(), "layer")) +
         list_worst(raised, sensitivity, describe_precision);
}

}  // namespace

std::string summary(const Model& model, const Conversion& conversion) {
  const Outcome& outcome = conversion.outcome;
  const bool halves = is_encoder_decoder(model);
  const Graph& fed = halves ? *conversion.siblings[0].graph : *conversion.graph;
  return fmt::format("  size: {}\n  arena: {}\n", in_bytes(model.bytes().size()),
                     in_bytes(model.arena_bytes())) +
         describe_computed_sizes(*conversion.graph) + describe_image_model(conversion) +
         describe_removed(conversion.removed) + describe_precisions(model) +
         describe_calibration(fed, outcome) + describe_outputs(outcome) +
         describe_raised_layers(outcome) + (halves ? "" : describe_signatures(conversion));
}

}  // namespace rt::converter::report
