#include "converter/quantize/calibrate.h"

#include "converter/quantize/histogram.h"
#include "converter/quantize/masks.h"
#include "converter/quantize/runner.h"

namespace rt::converter {

Ranges calibrate(const Graph& graph, const Samples& samples, const Progress& progress) {
  Runner runner(graph);
  std::map<size_t, Histogram> histograms;
  size_t done = 0;
  samples.for_each([&](const Sample& sample) {
    runner.run(sample, [&](Value value, const TensorView& tensor) {
      if (tensor.dtype == DType::Float32) histograms[value.id()].add(tensor.as<float>());
    });
    progress("Calibrating", ++done, samples.size());
  });

  const std::vector<bool> masked = find_masked(graph);
  Ranges ranges;
  for (const auto& [id, histogram] : histograms) {
    if (!masked[id]) ranges[id] = histogram.best_quantization();
  }
  // Where a mask has been made finite, its value must not be clipped as an outlier.
  for (const Node* node : graph.nodes()) {
    const size_t id = node->outputs[0].id();
    if (node->op != Op::Unary || !masked[node->inputs[0].id()] || !ranges.contains(id)) continue;
    const Histogram& seen = histograms.at(id);
    if (seen.min() == node->attributes.min || seen.max() == node->attributes.max) {
      ranges[id] = quantization_for(seen.min(), seen.max());
    }
  }
  return ranges;
}

}  // namespace rt::converter
