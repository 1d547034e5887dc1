#include "converter/quantize/calibrate.h"

#include "converter/quantize/histogram.h"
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

  Ranges ranges;
  for (const auto& [id, histogram] : histograms) ranges[id] = histogram.best_quantization();
  return ranges;
}

}  // namespace rt::converter
