#include "converter/quantize/float_forms.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "converter/ir/rewrite.h"
#include "converter/passes/match.h"
#include "converter/quantize/cost.h"
#include "converter/writer/states.h"

namespace rt::converter {
namespace {

/// More points would save little, since the transforms grow with their square.
constexpr int kMostPoints = 14;
/// On a line of fewer tiles, the products wait for their weights.
constexpr double kFewestTiles = 24;
/// The transforms are shallow products, whose multiply-adds take this many times as long.
constexpr double kTransformSlowdown = 1.5;
/// Nanoseconds on AVX2, as in cost.cpp: to start a transform, and to copy an input or finish a
/// result.
constexpr double kTransformCall = 15;
constexpr double kElement = 0.2;
/// For each element of a leaky ReLU that the form takes in. A long line does not fit the cache.
constexpr double kLeakyElement = 0.4;
/// The estimates are too rough to tell a smaller share of a layer's time from none.
constexpr double kLeastGain = 0.15;
/// A layer with fewer multiply-adds may be meant for a microcontroller, where memory counts most.
constexpr uint64_t kLeastWork = 1 << 22;
/// Of the error that the model may have.
constexpr double kNegligibleShare = 0.01;

struct Offer {
  ToomCookForm form;
  double saving = 0;
};

Offer best_offer(const Target& target, const Node& conv, double byte_price) {
  if (!has_toom_cook_form(conv) || multiply_adds(conv) < kLeastWork) return {};
  const kernels::Costs& costs = target.costs;
  const Sizes& shape = conv.outputs[0].shape();
  const int taps = conv.attributes.window[1];
  const double dilation = conv.attributes.dilations[1];
  const auto lines = static_cast<double>(at_largest(shape.elements(0, 2)));
  const auto width = static_cast<double>(at_largest(shape[2]));
  const auto filters = static_cast<double>(shape[3].value());
  const double columns = 16 * std::ceil(filters / 16);
  const double channels = static_cast<double>(conv.inputs[1].size(2).value()) / taps;
  double direct = estimated_time(target, conv, std::nullopt);
  if (from_binary(unreshaped(conv.inputs[0]), BinaryFunction::Prelu) != nullptr) {
    direct += lines * width * channels * kLeakyElement * costs.elementwise;
  }

  Offer best;
  for (int points = 3; points <= kMostPoints; ++points) {
    for (int outputs = 2; outputs < points; ++outputs) {
      const ToomCookForm form = {points, outputs};
      const auto segments = static_cast<double>(form.segments(taps));
      if (segments == 0 || width < kFewestTiles * outputs) continue;
      const double depth = points * segments * channels;
      const double transforms = points * (points * channels + outputs * columns);
      const double tile = (depth * columns + kTransformSlowdown * transforms) * costs.float_gemm +
                          outputs * (channels + columns) * kElement * costs.elementwise;
      const double group = dilation * tile + 2 * kTransformCall * costs.elementwise;
      const double time = lines * std::ceil(width / (outputs * dilation)) * group +
                          depth * columns * sizeof(float) * costs.weight_byte;
      const double growth = (depth - taps * channels) * filters * sizeof(float);
      const double saving = direct - time - byte_price * growth;
      if (time <= (1 - kLeastGain) * direct && saving > best.saving) best = {form, saving};
    }
  }
  return best;
}

}  // namespace

double toom_cook_saving(const Target& target, const Node& layer, double byte_price) {
  return best_offer(target, layer, byte_price).saving;
}

FloatForms::FloatForms(const Target& target, const Plan& layers, double byte_price) {
  // Layers that share their weights share the form that saves most, whatever their order.
  std::map<Key, Offer> offers;
  const auto rank = [](const Offer& offer) {
    return std::tuple(offer.saving, offer.form.points, offer.form.outputs);
  };
  for (const auto& [node, choice] : layers) {
    const Offer offer = best_offer(target, *node, byte_price);
    if (offer.saving == 0) continue;
    Offer& best = offers[key_of(*node)];
    if (rank(offer) > rank(best)) best = offer;
  }
  for (const auto& [key, offer] : offers) layers_[key].form = offer.form;
}

FloatForms::Key FloatForms::key_of(const Node& conv) {
  return {conv.inputs[1].constant(), conv.attributes.window[1]};
}

void FloatForms::check(const Graph& graph, double allowed, Runner& runner, const Judge& judge) {
  if (layers_.empty()) return;
  const std::unique_ptr<Graph> trial = applied(graph);
  copy_results_of_states(*trial);
  runner.load(*trial);
  const bool holds = std::ranges::all_of(judge.measure(runner), [&](const OutputOutcome& output) {
    return output.error <= kNegligibleShare * allowed * default_bound(output.kind);
  });
  if (!holds || allowed == 0) layers_.clear();
  runner.load(graph);
}

void FloatForms::apply(std::unique_ptr<Graph>& graph) {
  if (!layers_.empty()) graph = applied(*graph);
}

std::unique_ptr<Graph> FloatForms::applied(const Graph& graph) {
  return rewritten(graph, [&](const Node& node, const Sweep& /*sweep*/) {
    const auto entry = has_toom_cook_form(node) ? layers_.find(key_of(node)) : layers_.end();
    if (entry == layers_.end()) return Value();
    auto& [form, weights] = entry->second;
    if (!weights) weights = std::make_shared<const Constant>(toom_cook_weights(node, form));
    return in_toom_cook_form(node, form, weights);
  });
}

}  // namespace rt::converter
