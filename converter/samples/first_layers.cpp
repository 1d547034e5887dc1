#include "converter/samples/first_layers.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/evaluate.h"
#include "converter/ir/layers.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

/// The inputs of a Linear that bring its sums closest to zero, by coordinate descent.
std::vector<float> centring_inputs(std::span<const float> weights, std::span<const float> bias) {
  const size_t depth = weights.size() / bias.size();
  std::vector<double> sums(bias.begin(), bias.end());
  std::vector<float> inputs(depth);
  for (size_t sweep = 0; sweep < std::min<size_t>(100, (1 << 24) / weights.size()); ++sweep) {
    for (size_t k = 0; k < depth; ++k) {
      double along = 0;
      double squares = 0;
      for (size_t n = 0; n < sums.size(); ++n) {
        along += sums[n] * weights[n * depth + k];
        squares += std::pow(weights[n * depth + k], 2);
      }
      if (squares == 0) continue;
      inputs[k] -= static_cast<float>(along / squares);
      for (size_t n = 0; n < sums.size(); ++n) sums[n] -= along / squares * weights[n * depth + k];
    }
  }
  return inputs;
}

Spread expected_by(const Node& layer) {
  const auto channels = static_cast<size_t>(layer.inputs[0].size(-1).value());
  const auto outputs = static_cast<double>(layer.outputs[0].size(-1).value());
  const std::span<const float> weights = layer.inputs[1].constant()->as<float>();
  std::vector<double> squares(channels);
  for_each_weight(layer,
                  [&](size_t i, size_t, size_t c) { squares[c] += std::pow(weights[i], 2); });

  const Value bias = layer.input(ops::product::kBias);
  const bool centres = layer.op == Op::Linear && bias && bias.constant() != nullptr;
  Spread spread = {centres ? centring_inputs(weights, bias.constant()->as<float>())
                           : std::vector<float>(channels)};
  for (const double sum : squares) {
    const double gain = std::sqrt(sum * static_cast<double>(channels) / outputs);
    spread.deviations.push_back(gain > 0 ? static_cast<float>(1 / gain) : 1);
  }
  return spread;
}

/// Large, so that a shift is lost in it and takes no digits.
float probe_step(DType dtype) { return size_of(dtype) >= 4 ? 65536 : 1; }

}  // namespace

std::vector<const Node*> find_first_layers(const Graph& graph) {
  std::vector<const Node*> readers(graph.value_count());
  std::vector<const Node*> nodes = graph.nodes();
  std::ranges::reverse(nodes);
  for (const Node* node : nodes) {
    if (is_layer(*node)) {
      const Value x = node->inputs[0];
      if (is_product(node->op) && node->inputs[1].dtype() == DType::Float32 &&
          x.dtype() == DType::Float32 && x.size(-1).known()) {
        readers[x.id()] = node;
      }
      continue;
    }
    const Node* reader = readers[node->outputs[0].id()];
    for (size_t i = 0; reader != nullptr && i < node->inputs.size(); ++i) {
      const Value x = node->inputs[i];
      // An integer that is compared or serves as an index is no signal.
      const bool keeps = node->op == Op::Cast || node->op == Op::Dequantize ||
                         (moves_data(node->op) && is_data_input(node->op, i));
      if (x && (keeps || is_float(x.dtype()))) readers[x.id()] = reader;
    }
  }
  std::vector<const Node*> layers;
  layers.reserve(graph.inputs.size());
  for (const Port& port : graph.inputs) layers.push_back(readers[port.value.id()]);
  return layers;
}

FirstLayers::FirstLayers(const Graph& graph, Runner& runner)
    : runner_(runner), layers_(find_first_layers(graph)) {
  for (const Node* layer : layers_) {
    if (layer == nullptr || expected_.contains(layer->inputs[0].id())) continue;
    expected_[layer->inputs[0].id()] = expected_by(*layer);
  }
}

std::map<size_t, Constant> FirstLayers::watch(const Sample& sample) {
  std::map<size_t, Constant> seen;
  if (expected_.empty()) return seen;
  // What happens after the first layers does not matter, even if it is a failure.
  std::ignore = runner_.try_run(sample, [&](Value value, const TensorView& tensor) {
    if (expected_.contains(value.id())) seen.emplace(value.id(), Constant(tensor));
  });
  runner_.reset_state();
  return seen;
}

std::vector<double> FirstLayers::levels(const Sample& sample) {
  std::map<size_t, double> by_value;
  for (const auto& [id, tensor] : watch(sample)) {
    const Spread& spread = expected_.at(id);
    const std::span<const float> values = tensor.as<float>();
    double squares = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t c = i % spread.means.size();
      squares += std::pow((values[i] - spread.means[c]) / spread.deviations[c], 2);
    }
    by_value[id] = std::sqrt(squares / static_cast<double>(values.size()));
  }
  std::vector<double> levels;
  levels.reserve(layers_.size());
  for (const Node* layer : layers_) {
    levels.push_back(
        layer == nullptr ? 1 : by_value.try_emplace(layer->inputs[0].id(), NAN).first->second);
  }
  return levels;
}

// A run on zeros gives the shift of each element that a layer reads, and one on equal steps its
// factor. In a third run each element of the inputs has its own multiple of the step, which then
// shows where it went. The multiples start at 2, since clipping would make all of them look like 1.
std::map<size_t, Spread> FirstLayers::suggest(Sample sample, const std::vector<size_t>& inputs) {
  std::vector<std::pair<size_t, size_t>> places;
  for (const size_t input : inputs) {
    for (size_t i = 0; i < sample[input].elements(); ++i) places.emplace_back(input, i);
  }
  if (places.empty()) return {};
  const auto probe = [&](float first, float growth) {
    for (const size_t input : inputs) {
      const DType dtype = sample[input].dtype();
      std::vector<float> values(sample[input].elements());
      for (float& x : values) x = probe_step(dtype) * std::exchange(first, first + growth);
      sample[input] = converted(Constant(sample[input].shape(), values), dtype);
    }
    return watch(sample);
  };
  const auto shifts = probe(0, 0);
  const auto steps = probe(1, 0);

  std::map<size_t, Spread> spreads;
  for (const auto& [id, multiples] : probe(2, 1)) {
    if (!shifts.contains(id) || shifts.at(id).shape() != multiples.shape()) continue;
    if (!steps.contains(id) || steps.at(id).shape() != multiples.shape()) continue;
    const Spread& wanted = expected_.at(id);
    for (size_t i = 0; i < multiples.elements(); ++i) {
      const double shift = shifts.at(id).as<float>()[i];
      const double step = steps.at(id).as<float>()[i] - shift;
      const double place = (multiples.as<float>()[i] - shift) / step - 2;
      const double whole = std::round(place);
      const bool exists = whole >= 0 && whole < static_cast<double>(places.size());
      if (!exists || std::abs(place - whole) > 0.25) continue;
      const auto [input, element] = places[static_cast<size_t>(whole)];
      Spread& spread = spreads[input];
      spread.means.resize(sample[input].elements(), 0);
      spread.deviations.resize(sample[input].elements(), 1);
      const double factor = step / probe_step(sample[input].dtype());
      const size_t c = i % wanted.means.size();
      spread.means[element] = static_cast<float>((wanted.means[c] - shift) / factor);
      spread.deviations[element] = static_cast<float>(wanted.deviations[c] / std::abs(factor));
    }
  }
  return spreads;
}

}  // namespace rt::converter
