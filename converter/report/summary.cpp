#include "converter/report/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "converter/report/figures.h"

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

std::string describe_work(const Model& model) {
  const Work work(model);
  if (work.all == 0) return "";
  return fmt::format("  multiply-adds in int8: {}{}\n", percent(work.int8_share()),
                     work.cached_attention > 0
                         ? " outside attention, which is float and grows with the text"
                         : "");
}

std::string describe_outputs(const Outcome& outcome) {
  if (outcome.outputs.empty()) return "";
  const auto describe = [&](const OutputOutcome& output) {
    std::string text = "error " + number(output.error);
    if (misses_bound(output, outcome)) {
      text += fmt::format(" (above the bound of {})", number(*outcome.max_error));
    }
    if (output.agreement) text += ", top-1 agreement " + percent(*output.agreement);
    return text;
  };
  return fmt::format("  against float, on {}:\n", describe_samples(outcome)) +
         list_worst(outcome.outputs, std::mem_fn(&OutputOutcome::error), describe);
}

std::string describe_raised_layers(const Outcome& outcome) {
  std::vector<LayerOutcome> raised;
  std::ranges::copy_if(outcome.layers, std::back_inserter(raised), &LayerOutcome::raised);
  if (raised.empty()) return "";
  const auto first_harm = [](const LayerOutcome& layer) { return layer.first_harm.value_or(0); };
  return fmt::format("  given more precision, {} of {}:\n", raised.size(),
                     counted(outcome.layers.size(), "layer")) +
         list_worst(raised, first_harm, describe_precision);
}

}  // namespace

std::string summary(const Model& model, const Outcome& outcome) {
  return fmt::format("  size: {}\n  arena: {}\n", in_bytes(model.bytes().size()),
                     in_bytes(model.arena_bytes())) +
         describe_work(model) + describe_outputs(outcome) + describe_raised_layers(outcome);
}

}  // namespace rt::converter::report
