#include "converter/quantize/calibrate.h"

#include "converter/ir/traits.h"
#include "converter/measure/runner.h"
#include "converter/quantize/cost.h"
#include "converter/quantize/masks.h"

namespace rt::converter {
namespace {

/// One new row in n + 1 goes beyond all of n earlier ones, and clipping may spoil its whole result.
/// Held-out samples are too few to show so rare an error.
constexpr int64_t kFewestRows = 2000;

/// Such a tensor has the histogram of the one that it was made from. That must be watched, and be
/// no variable of a loop, which is watched only with its first value.
bool is_rearranged(Value x) {
  const Node* node = x.producer();
  if (node == nullptr || (node->op != Op::Reshape && node->op != Op::Transpose)) return false;
  const Node* source = node->inputs[0].producer();
  return source != nullptr && source->outputs.size() == 1 && source->op != Op::Copy;
}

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

Runner::Watch Calibrator::watch() {
  return [this](Value value, const TensorView& tensor) {
    if (tensor.dtype == DType::Float32 && !is_rearranged(value))
      histograms_[value.id()].add(tensor.as<float>());
    if (tensor.shape.rank() > 0) {
      rows_[value.id()] += tensor.shape.elements(0, tensor.shape.rank() - 1);
    }
  };
}

Ranges Calibrator::ranges(const Target* target) const {
  const std::vector<bool> masked = find_masked(graph_);
  Ranges ranges;
  for (const auto& [id, histogram] : histograms_) {
    if (!masked[id]) ranges[id] = histogram.best_quantization();
  }
  for (const Node* node : graph_.nodes()) {
    const Value y = node->outputs[0];
    if (!is_rearranged(y)) continue;
    if (const auto source = ranges.find(node->inputs[0].id()); source != ranges.end()) {
      ranges[y.id()] = source->second;
    }
  }
  if (target != nullptr) drop_needless(*target, graph_, rows_, ranges);
  return ranges;
}

Ranges calibrate(const Graph& graph, const Samples& samples, const Progress& progress,
                 const Target* target) {
  Runner runner(graph);
  Calibrator calibrator(graph);
  size_t done = 0;
  samples.for_each([&](const Sample& sample) {
    runner.run(sample, calibrator.watch());
    progress("Calibrating", ++done, samples.size());
  });
  return calibrator.ranges(target);
}

}  // namespace rt::converter
