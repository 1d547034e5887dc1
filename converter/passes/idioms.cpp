// Formats with few operators spell a mean as a sum and a division, a clamp as a maximum and a
// minimum, a resize as a product with a matrix that is nearly all zeros, and an embedding as a
// product of one-hot rows.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/ir/evaluate.h"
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

/// Whether it is a constant that holds 0 .. count - 1 along its last axis, and nothing else.
bool counts_up(Value x, Size count) {
  if (x.constant() == nullptr || x.size(-1) != count || x.shape().elements() != count) return false;
  const Constant numbers = converted(*x.constant(), DType::Int64);
  return std::ranges::all_of(numbers.as<int64_t>(),
                             [next = int64_t{0}](int64_t n) mutable { return n == next++; });
}

/// The indices [..., 1], if x is 1 in the column that each of them names, and 0 elsewhere.
Value match_one_hot(Value x) {
  const Node* widening = unreshaped(x).from(Op::Cast);
  const Node* test = widening != nullptr ? widening->inputs[0].from(Op::Binary) : nullptr;
  if (test == nullptr || test->attributes.binary != BinaryFunction::Equal ||
      test->outputs[0].rank() == 0) {
    return {};
  }
  for (size_t side = 0; side < 2; ++side) {
    const Value indices = test->inputs[side];
    const bool whole = indices.dtype() == DType::Int32 || indices.dtype() == DType::Int64;
    if (whole && indices.size(-1) == 1 && counts_up(test->inputs[1 - side], x.size(-1))) {
      return indices;
    }
  }
  return {};
}

/// An index that names no column takes a row of zeros.
Value fuse_embedding(const Node& linear) {
  const Value indices = match_one_hot(linear.inputs[0]);
  const Value weights = linear.inputs[1];
  const Constant* matrix = weights.constant();
  if (!indices || linear.inputs.size() != 2 || linear.attributes != Attributes() ||
      matrix == nullptr || matrix->dtype() != DType::Float32 || matrix->steps ||
      !std::ranges::all_of(matrix->as<float>(), [](float w) { return std::isfinite(w); })) {
    return {};
  }
  const Value table = pad(transpose(weights, {1, 0}), {0, 0}, {1, 0}, scalar_like(weights, 0));
  const Value past_end = size_scalar(indices.graph(), weights.size(1), indices.dtype());
  const Value rows =
      binary(BinaryFunction::Min, binary(BinaryFunction::Max, indices, scalar_like(indices, -1)),
             past_end);
  return reshape(gather(table, squeeze(rows, -1), 0), linear.outputs[0].shape());
}

}  // namespace

Value fuse_idiom(const Node& node, const Sweep& sweep) {
  if (node.outputs[0].dtype() != DType::Float32) return {};
  if (node.op == Op::Linear) {
    const Value rows = fuse_embedding(node);
    return rows ? rows : fuse_resize(node);
  }
  return only_clamps(&node) ? join_clamps(node, sweep) : fuse_mean(node.outputs[0], sweep);
}

}  // namespace rt::converter
