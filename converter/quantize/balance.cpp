// All channels of a tensor share one step, and so do the weights of a row. A factor s on a channel
// lifts it above the tensor's noise, but may widen the step; and it lowers the weights that read
// the channel toward their own noise. Either noise has the form (Σ gain / s²) · ‖s · size‖², and
// the factors are those for which the sum over all products is least.
#include "converter/quantize/balance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/ir/layers.h"
#include "converter/ir/rewrite.h"
#include "converter/passes/match.h"
#include "converter/quantize/channel_statistics.h"
#include "converter/quantize/channels.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

using Vector = std::vector<double>;

/// The step of activations over the norm of their peaks, and that of weights over their root mean
/// square.
constexpr double kActivationStep = 1.0 / 255;
constexpr double kWeightStep = 1.0 / 32;
/// A channel that is quiet in most samples may respond to something that none of them showed, and
/// clipping that does far more harm than rounding. So it is expected to reach this many times the
/// effect that is usual for a channel's peak, though no more than the tensor's highest value.
constexpr double kUnseenReach = 3;
/// A norm of this order stands for the greatest of the peaks, and changes smoothly with each.
constexpr int kPeakOrder = 8;
constexpr double kLargestFactor = 64;
/// Zeros are exact and pass no error on, but no channel is trusted to be always zero.
constexpr double kLeastActivity = 0.05;

/// (Σ gain / s²) · ‖s · size‖², in the norm of the given order.
struct Noise {
  std::vector<size_t> channels;
  Vector gains, sizes;
  int order = 2;
};

/// Where x is a product of two tensors, as in squeeze-excite, the one that has its channels.
Value before_gate(const Channels& channels, Value x) {
  const Node* gate = from_binary(x, BinaryFunction::Mul);
  if (gate == nullptr) return {};
  const auto carrier = std::ranges::find_if(gate->inputs, [&](Value input) {
    return input.shape() == x.shape() && channels.of(input) == channels.of(x);
  });
  return carrier != gate->inputs.end() ? *carrier : Value();
}

/// Lists the sources of noise. It goes from the last product to the first, and passes back how much
/// an error in each channel matters.
class NoiseModel {
 public:
  NoiseModel(const Channels& channels, const ChannelStatistics& statistics)
      : channels_(channels), statistics_(statistics), importance_(channels.count()) {}

  void add(const Node& product) {
    const Vector rows = importance_of(product.outputs[0]);
    Vector columns(product.inputs[0].size(-1).value());
    const Constant& constant = *product.inputs[1].constant();
    const std::span<const float> weights = constant.as<float>();
    for_each_weight(product, [&](size_t i, size_t n, size_t c) {
      columns[c] += rows[n] * weights[i] * weights[i];
    });
    constant.forget();
    if (const Value residual = product.input(ops::product::kResidual)) add(residual, rows, false);
    // Each channel of a depthwise convolution has weights with their own step.
    add(product.inputs[0], columns, product.op != Op::DepthwiseConv);
    add_before_gate(product.inputs[0], columns);
  }

  std::vector<Noise> noises;

 private:
  Vector importance_of(Value y) const {
    Vector rows;
    for (const size_t channel : channels_.of(y)) rows.push_back(importance_[channel]);
    if (std::ranges::max(rows) == 0) std::ranges::fill(rows, 1);
    return rows;
  }

  /// That tensor is rounded too, with the same factors, and the gate weakens its errors.
  void add_before_gate(Value x, Vector gains) {
    const Value ungated = before_gate(channels_, x);
    if (!ungated || !statistics_.contains(x.id()) || !statistics_.contains(ungated.id())) return;
    for (size_t c = 0; c < gains.size(); ++c) {
      const double before = statistics_.at(ungated.id())[c].mean_square();
      if (before > 0) gains[c] *= statistics_.at(x.id())[c].mean_square() / before;
    }
    add(ungated, std::move(gains), false);
  }

  /// An error in channel c of x reaches the result with its square multiplied by gains[c].
  void add(Value x, Vector gains, bool meets_weights) {
    const auto entry = statistics_.find(x.id());
    if (entry == statistics_.end()) return;
    const std::vector<ChannelSummary>& seen = entry->second;
    const auto count = static_cast<double>(seen.size());
    double signal = 0;
    double reach = 0;
    double highest = 0;
    for (size_t c = 0; c < seen.size(); ++c) {
      signal += gains[c] * seen[c].variance();
      reach += gains[c] * std::pow(seen[c].peak(), 2) / count;
      highest = std::max(highest, seen[c].peak());
    }
    if (!std::isnormal(signal) || !std::isnormal(reach)) return;

    Noise of_input = {.channels = channels_.of(x), .order = kPeakOrder};
    Noise of_weights = {.channels = of_input.channels};
    for (size_t c = 0; c < seen.size(); ++c) {
      const double unseen = (1 - seen[c].regularity()) *
                            std::min(kUnseenReach * std::sqrt(reach / gains[c]), highest);
      of_input.gains.push_back(gains[c] / signal * (kLeastActivity + seen[c].share_nonzero()));
      of_input.sizes.push_back(kActivationStep * std::hypot(seen[c].peak(), unseen));
      of_weights.gains.push_back(gains[c] / signal);
      of_weights.sizes.push_back(kWeightStep * std::sqrt(seen[c].variance() / count));
      importance_[of_input.channels[c]] += of_input.gains[c];
    }
    noises.push_back(std::move(of_input));
    if (meets_weights) noises.push_back(std::move(of_weights));
  }

  const Channels& channels_;
  const ChannelStatistics& statistics_;
  Vector importance_;
};

/// Moves each factor toward the point where raising it would add as much noise as it takes away.
Vector least_noise_factors(const Channels& channels, const std::vector<Noise>& noises) {
  constexpr int kRounds = 40;
  Vector factors(channels.count(), 1);
  for (int round = 0; round < kRounds; ++round) {
    Vector taken(factors.size());
    Vector added(factors.size());
    for (const auto& [own, gains, sizes, order] : noises) {
      Vector passed;
      Vector powers;
      for (size_t c = 0; c < own.size(); ++c) {
        passed.push_back(gains[c] / (factors[own[c]] * factors[own[c]]));
        powers.push_back(std::pow(factors[own[c]] * sizes[c], order));
      }
      const double all_passed = std::accumulate(passed.begin(), passed.end(), 0.0);
      const double all_powers = std::accumulate(powers.begin(), powers.end(), 0.0);
      const double squared_step = std::pow(all_powers, 2.0 / order);
      for (size_t c = 0; c < own.size(); ++c) {
        taken[own[c]] += squared_step * passed[c];
        added[own[c]] += squared_step * all_passed * powers[c] / all_powers;
      }
    }
    for (size_t i = 0; i < factors.size(); ++i) {
      if (!channels.is_free(i) || !std::isnormal(added[i])) continue;
      const double moved = factors[i] * std::pow(taken[i] / added[i], 1.0 / (kPeakOrder + 2));
      factors[i] = std::clamp(moved, 1 / kLargestFactor, kLargestFactor);
    }
  }
  return factors;
}

}  // namespace

void balance_channels(std::unique_ptr<Graph>& graph, const Samples& samples,
                      const std::function<bool(const Node&)>& is_quantized,
                      const Progress& progress) {
  const Channels channels(*graph);
  std::vector<const Node*> products;
  std::vector<Value> read;
  bool any_free = false;
  for (const Node* node : graph->nodes()) {
    if (!is_product(node->op) || channels.of(node->outputs[0]).empty() || !is_quantized(*node)) {
      continue;
    }
    products.push_back(node);
    for (const Value x : {node->inputs[0], node->input(ops::product::kResidual)}) {
      const std::vector<size_t> own = x ? channels.of(x) : std::vector<size_t>();
      if (own.empty()) continue;
      read.push_back(x);
      if (const Value ungated = before_gate(channels, x)) read.push_back(ungated);
      any_free =
          any_free || std::ranges::any_of(own, [&](size_t c) { return channels.is_free(c); });
    }
  }
  if (!any_free) return;
  const ChannelStatistics statistics = describe_channels(*graph, read, samples, progress);
  NoiseModel model(channels, statistics);
  for (auto product = products.rbegin(); product != products.rend(); ++product) {
    model.add(**product);
  }
  graph = channels.scaled(least_noise_factors(channels, model.noises));
  // Frees the old weights.
  rewrite(graph, [](const Node&, const Sweep&) { return Value(); });
}

}  // namespace rt::converter
