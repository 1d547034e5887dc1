// Chooses which of the layers that stay in float take the Toom-Cook form. It saves up to two thirds
// of their time, but has larger weights, and more rounding error than the direct form.
#pragma once

#include <map>
#include <memory>

#include "converter/measure/judge.h"
#include "converter/passes/toom_cook.h"
#include "converter/quantize/plan.h"

namespace rt::converter {

/// By how many nanoseconds the best form lowers the cost of a float layer, if a byte of weights
/// costs `byte_price`. It is 0 where the direct form is best.
double toom_cook_saving(const Target& target, const Node& layer, double byte_price);

class FloatForms {
 public:
  FloatForms() = default;
  /// Chooses a form for each layer of the plan, to be used if the layer ends in float.
  FloatForms(const Target& target, const Plan& layers, double byte_price);

  /// Gives up all forms unless their error, measured on the float graph, is negligible beside the
  /// `allowed` multiple of the default bounds. The runner holds the graph again afterwards.
  void check(const Graph& graph, double allowed, Runner& runner, const Judge& judge);

  /// For the graph of those layers, or one that a plan has made of it.
  void apply(std::unique_ptr<Graph>& graph);

 private:
  struct Layer {
    ToomCookForm form;
    /// Made when they are first needed.
    std::shared_ptr<const Constant> weights;
  };
  /// A layer keeps its float weights, and its taps, from graph to graph.
  using Key = std::pair<const Constant*, int>;

  static Key key_of(const Node& conv);
  std::unique_ptr<Graph> applied(const Graph& graph);

  std::map<Key, Layer> layers_;
};

}  // namespace rt::converter
