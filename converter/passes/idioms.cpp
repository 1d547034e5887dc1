// Formats with few operators spell a mean as a sum and a division, a clamp as a maximum and a
// minimum, and a resize as a product with a matrix that is nearly all zeros.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/passes/match.h"
#include "converter/passes/passes.h"

namespace rt::converter {
namespace {

bool cancels(double factor, double count) { return std::abs(factor * count - 1) < 1e-7; }

Value fuse_mean(Value y, const Sweep& sweep) {
  const auto scaled = match_factor(y);
  if (!scaled || !sweep.used_once(scaled->x)) return {};
  // The sum of a window is its mean times its taps.
  if (const auto sum = match_factor(scaled->x); sum && sum->x.from(Op::Pool) != nullptr) {
    return cancels(scaled->number, sum->number) ? sum->x : Value();
  }
  const Node* sum = sweep.sole(unreshaped(scaled->x), Op::Reduce);
  if (sum == nullptr || sum->attributes.reduction != Reduction::Sum) return {};
  Size count = 1;
  for (const int axis : sum->attributes.axes) count = count * sum->inputs[0].size(axis);
  if (!count.known() || !cancels(scaled->number, static_cast<double>(count.value()))) return {};
  return reshape(reduce(Reduction::Mean, sum->inputs[0], sum->attributes.axes, true), y.shape());
}

bool only_clamps(const Node* node) {
  return node != nullptr && node->op == Op::Unary &&
         node->attributes.unary == UnaryFunction::Identity;
}

Value join_clamps(const Node& outer, const Sweep& sweep) {
  const Node* inner = sweep.sole(outer.inputs[0], Op::Unary);
  if (!only_clamps(inner)) return {};
  const float min = std::max(inner->attributes.min, outer.attributes.min);
  const float max = std::min(inner->attributes.max, outer.attributes.max);
  return min <= max ? clamp(inner->inputs[0], min, max) : Value();
}

/// Matches a Linear each of whose outputs is a weighted mean of a few neighbouring inputs. Deferred
/// weights are trained ones, and stay unread.
Value fuse_resize(const Node& linear) {
  const Constant* matrix = linear.inputs[1].constant();
  if (linear.inputs.size() != 2 || matrix == nullptr || matrix->dtype() != DType::Float32 ||
      matrix->steps || matrix->deferred() || linear.attributes != Attributes()) {
    return {};
  }
  const int64_t outputs = matrix->shape()[0];
  const int64_t inputs = matrix->shape()[1];
  const auto row = [&](int64_t n) { return matrix->as<float>().subspan(n * inputs, inputs); };
  const auto counts = [](float weight) { return weight != 0; };
  std::vector<int64_t> firsts;
  int64_t taps = 1;
  for (int64_t n = 0; n < outputs; ++n) {
    const std::span<const float> all = row(n);
    if (!(std::abs(std::accumulate(all.begin(), all.end(), 0.0) - 1) < 1e-5)) return {};
    firsts.push_back(std::ranges::find_if(all, counts) - all.begin());
    taps = std::max(taps, all.rend() - std::find_if(all.rbegin(), all.rend(), counts) - firsts[n]);
  }
  if (2 * taps > inputs) return {};

  std::vector<int32_t> indices;
  std::vector<float> weights;
  for (int64_t n = 0; n < outputs; ++n) {
    const int64_t first = std::min(firsts[n], inputs - taps);
    for (int64_t k = first; k < first + taps; ++k) {
      indices.push_back(static_cast<int32_t>(k));
      weights.push_back(row(n)[k]);
    }
  }
  const Value x = linear.inputs[0];
  Graph& graph = x.graph();
  return graph.add({.op = Op::Resample,
                    .inputs = {x, graph.constant(Constant({outputs, taps}, indices)),
                               graph.constant(Constant({outputs, taps}, weights))},
                    .attributes = {.axis = x.rank() - 1}});
}

}  // namespace

Value fuse_idiom(const Node& node, const Sweep& sweep) {
  if (node.outputs[0].dtype() != DType::Float32) return {};
  if (node.op == Op::Linear) return fuse_resize(node);
  return only_clamps(&node) ? join_clamps(node, sweep) : fuse_mean(node.outputs[0], sweep);
}

}  // namespace rt::converter
