// Training leaves the sums of a model's first layer centred, with a deviation near 1. So its
// weights tell in what units the inputs come. What the graph does to an input before that layer is
// learnt by running it, so any preprocessing will do.
#pragma once

#include <map>
#include <vector>

#include "converter/measure/runner.h"

namespace rt::converter {

/// For each input of the graph, the first float product that reads its values, or null.
std::vector<const Node*> find_first_layers(const Graph& graph);

/// A mean and a deviation for each channel or element.
struct Spread {
  std::vector<float> means, deviations;
};

class FirstLayers {
 public:
  /// The runner must hold the graph in each call.
  FirstLayers(const Graph& graph, Runner& runner);

  /// For each input, the deviation that the sample gives the sums of its first layer. It is 1 for
  /// an input that has none, and NaN if the run does not get there.
  std::vector<double> levels(const Sample& sample);

  /// The spread of the elements of these inputs, under which all channels of their layers count
  /// alike. The sample gives the shapes, and the other inputs. An input is left out unless it is
  /// only moved, scaled and shifted on its way.
  std::map<size_t, Spread> suggest(Sample sample, const std::vector<size_t>& inputs);

 private:
  /// What the first layers read in a run, by the id of the value.
  std::map<size_t, Constant> watch(const Sample& sample);

  Runner& runner_;
  std::vector<const Node*> layers_;
  /// For the channels of what each first layer reads, by the id of that value.
  std::map<size_t, Spread> expected_;
};

}  // namespace rt::converter
