#include "converter/quantize/calibrate.h"

#include "converter/ir/traits.h"
#include "converter/measure/runner.h"
#include "converter/quantize/cost.h"
#include "converter/quantize/histogram.h"
#include "converter/quantize/masks.h"

namespace rt::converter {
namespace {

/// One new row in n + 1 goes beyond all of n earlier ones, and clipping may spoil its whole result.
/// Held-out samples are too few to show so rare an error.
constexpr int64_t kFewestRows = 2000;

/// A scale for each row never clips and is far more exact, and it costs a wide layer little time.
void drop_needless(const Target& target, const Graph& graph, const std::vector<int64_t>& rows,
                   Ranges& ranges) {
  std::map<size_t, bool> needless;
  for (const Node* node : graph.nodes()) {
    if (!is_product(node->op)) continue;
    const size_t id = node->inputs[0].id();
    const bool cheap = estimated_time(target, *node, Choice{Precision::Dynamic}) <=
                       1.25 * estimated_time(target, *node, Choice{Precision::Static});
    needless.try_emplace(id, true).first->second &=
        node->op == Op::Linear && (cheap || rows[id] < kFewestRows);
  }
  std::erase_if(ranges, [&](const auto& entry) { return needless[entry.first]; });
}

}  // namespace

Ranges calibrate(const Graph& graph, const Samples& samples, const Progress& progress,
                 const Target* target) {
  Runner runner(graph);
  std::map<size_t, Histogram> histograms;
  std::vector<int64_t> rows(graph.value_count());
  size_t done = 0;
  samples.for_each([&](const Sample& sample) {
    runner.run(sample, [&](Value value, const TensorView& tensor) {
      if (tensor.dtype == DType::Float32) histograms[value.id()].add(tensor.as<float>());
      if (tensor.shape.rank() > 0)
        rows[value.id()] += tensor.shape.elements(0, tensor.shape.rank() - 1);
    });
    progress("Calibrating", ++done, samples.size());
  });

  const std::vector<bool> masked = find_masked(graph);
  Ranges ranges;
  for (const auto& [id, histogram] : histograms) {
    if (!masked[id]) ranges[id] = histogram.best_quantization();
  }
  if (target != nullptr) drop_needless(*target, graph, rows, ranges);
  return ranges;
}

}  // namespace rt::converter
