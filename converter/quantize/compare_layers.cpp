#include "converter/quantize/compare_layers.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "converter/ir/layers.h"
#include "converter/measure/runner.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

/// What is gathered about one layer.
struct Tally {
  /// The float layer's result for the present sample.
  std::vector<float> expected;
  double noise = 0, signal = 0;
  std::optional<Quantization> fixed_input;
  InputRange range;
  double inputs = 0;

  void add_input(std::span<const float> values) {
    if (fixed_input) {
      range.min = static_cast<float>(-fixed_input->zero_point()) * fixed_input->scale();
      range.max = range.min + 255 * fixed_input->scale();
    }
    const float half_step = fixed_input ? fixed_input->scale() / 2 : INFINITY;
    for (const float x : values) {
      if (!is_ordinary(x)) continue;
      range.seen_min = std::min(range.seen_min, x);
      range.seen_max = std::max(range.seen_max, x);
      if (x < range.min - half_step || x > range.max + half_step) range.clipped += 1;
      inputs += 1;
    }
  }

  void add_result(const Node& twin, const TensorView& actual) {
    const bool bytes = actual.dtype == DType::UInt8;
    if (actual.elements() != expected.size() || (!bytes && actual.dtype != DType::Float32)) return;
    const Quantization q =
        bytes ? twin.attributes.quantization[ops::product::kOfResult] : Quantization();
    const float step = q.scale() * twin.attributes.scale;
    for (size_t i = 0; i < expected.size(); ++i) {
      if (!is_ordinary(expected[i])) continue;
      const float value = bytes
                              ? static_cast<float>(actual.as<uint8_t>()[i] - q.zero_point()) * step
                              : actual.as<float>()[i];
      noise += std::pow(value - expected[i], 2);
      signal += std::pow(expected[i], 2);
    }
  }

  void finish(LayerOutcome& outcome) {
    if (signal > 0) outcome.error = std::sqrt(noise / signal);
    if (inputs == 0) return;
    range.clipped /= inputs;
    if (!fixed_input) range = {range.seen_min, range.seen_max, range.seen_min, range.seen_max};
    outcome.input = range;
  }
};

/// For each layer, the product that it became, if there is one. They keep their names and order.
std::vector<const Node*> find_twins(const std::vector<const Node*>& layers, const Graph& graph) {
  const auto has_twin = [](const Node* node) {
    return is_product(node->op) || node->op == Op::BlockLinear || node->op == Op::Recurrent;
  };
  std::map<std::string, std::deque<const Node*>> by_name;
  for (const Node* node : graph.nodes()) {
    if (has_twin(node)) by_name[node->name].push_back(node);
  }
  std::vector<const Node*> twins(layers.size());
  for (size_t i = 0; i < layers.size(); ++i) {
    std::deque<const Node*>& named = by_name[layers[i]->name];
    if (!has_twin(layers[i]) || named.empty()) continue;
    twins[i] = named.front();
    named.pop_front();
  }
  return twins;
}

}  // namespace

void compare_layers(const Graph& floats, const Graph& quantized,
                    const std::vector<const Node*>& layers, const std::vector<Sample>& samples,
                    std::vector<LayerOutcome>& outcomes) {
  const std::vector<const Node*> twins = find_twins(layers, quantized);
  std::vector<Tally> tallies(layers.size());
  // From the ids of values to indices of layers.
  std::map<size_t, std::vector<size_t>> readers;
  std::map<size_t, size_t> writers;
  std::map<size_t, size_t> twin_writers;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (twins[i] == nullptr) continue;
    readers[layers[i]->inputs[0].id()].push_back(i);
    writers[layers[i]->outputs[0].id()] = i;
    twin_writers[twins[i]->outputs[0].id()] = i;
    const auto& quantization = twins[i]->attributes.quantization;
    if (outcomes[i].precision == "static" && !quantization.empty()) {
      tallies[i].fixed_input = quantization[ops::product::kOfInput];
    }
  }

  Runner reference(floats);
  Runner runner(quantized);
  for (const Sample& sample : samples) {
    reference.run(sample, [&](Value value, const TensorView& tensor) {
      if (tensor.dtype != DType::Float32) return;
      const std::span<const float> values = tensor.as<float>();
      for (const size_t i : readers[value.id()]) tallies[i].add_input(values);
      if (const auto writer = writers.find(value.id()); writer != writers.end()) {
        tallies[writer->second].expected.assign(values.begin(), values.end());
      }
    });
    runner.run(sample, [&](Value value, const TensorView& tensor) {
      if (const auto writer = twin_writers.find(value.id()); writer != twin_writers.end()) {
        tallies[writer->second].add_result(*value.producer(), tensor);
      }
    });
  }
  for (size_t i = 0; i < layers.size(); ++i) tallies[i].finish(outcomes[i]);
}

}  // namespace rt::converter
