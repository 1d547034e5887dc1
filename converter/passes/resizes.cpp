// An upsampling multiplies the cost of all that follows it. So it computes on uint8 where it can,
// and work that commutes with it goes first.
#include "converter/passes/resizes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/ir/build.h"
#include "converter/ir/traits.h"
#include "converter/passes/match.h"
#include "converter/passes/passes.h"
#include "kernels/drivers/resample.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

namespace product = ops::product;

/// Whether the weights of each output of a float Resample are constants that add up to 1.
bool keeps_constants(const Node& resample) {
  const Constant* weights = resample.inputs[2].constant();
  if (weights == nullptr || weights->dtype() != DType::Float32) return false;
  const auto taps = static_cast<size_t>(weights->shape()[1]);
  for (auto rest = weights->as<float>(); !rest.empty(); rest = rest.subspan(taps)) {
    const std::span<const float> row = rest.first(taps);
    if (!(std::abs(std::accumulate(row.begin(), row.end(), 0.0) - 1) < 1e-6)) return false;
  }
  return true;
}

/// The weights of a Resample times a factor, in fixed point.
Value fixed_weights(const Node& resample, double factor) {
  const Constant& weights = *resample.inputs[2].constant();
  Constant fixed(DType::UInt16, weights.shape());
  std::ranges::transform(weights.as<float>(), fixed.as<uint16_t>().begin(), [&](float weight) {
    return static_cast<uint16_t>(std::lrint(weight * factor * kernels::kUnitWeight));
  });
  return resample.outputs[0].graph().constant(std::move(fixed));
}

/// The producer, if it is a Resample that lengthens its axis and has no other user.
const Node* sole_upsampling(Value x, const Sweep& sweep) {
  const Node* node = sweep.sole(x, Op::Resample);
  if (node == nullptr) return nullptr;
  const int axis = node->attributes.axis;
  return at_largest(x.size(axis)) > at_largest(node->inputs[0].size(axis)) ? node : nullptr;
}

Value with_first_input(Node node, Value x) {
  node.inputs[0] = x;
  return x.graph().add(std::move(node));
}

/// Stands for Transpose(x), with the transpose before an upsampling that x comes from. Absent if
/// there is none.
Value transpose_earlier(Value x, const Axes& axes, const Sweep& sweep, int moves = 0) {
  const Node* node = x.producer();
  if (node == nullptr || !sweep.used_once(x) || moves == kMaxMoves) return {};
  const Value source = node->input(0);
  if (node->op == Op::Lookup || (is_element_wise(node->op) && node->inputs.size() == 1)) {
    const Value moved = transpose_earlier(source, axes, sweep, moves + 1);
    return moved ? with_first_input(*node, moved) : Value();
  }
  if (sole_upsampling(x, sweep) == nullptr) return {};
  Node later = *node;
  later.attributes.axis = inverse(axes)[node->attributes.axis];
  // Along the last axis a Resample has no vectors, which costs more than a transpose of floats.
  const bool loses_vectors = later.attributes.axis == x.rank() - 1 &&
                             at_largest(x.shape().elements(node->attributes.axis + 1)) >= 4;
  if (loses_vectors && x.dtype() == DType::Float32) return {};
  const Value moved = transpose_earlier(source, axes, sweep, moves + 1);
  // No kernel is quick to transpose the uint16 between two passes.
  if (!moved && source.dtype() == DType::UInt16) return {};
  return with_first_input(later, moved ? moved : transpose(source, axes));
}

/// An index among the few classes of each pixel is found for a row of pixels at a time, if the
/// classes come before the columns.
Value find_classes_by_rows(const Node& node, const Sweep& sweep) {
  constexpr int64_t kMostClasses = 64;
  const Value x = node.inputs[0];
  const int last = x.rank() - 1;
  if (node.attributes.reduction < Reduction::ArgMax || node.attributes.axes != Axes{last} ||
      last == 0 || x.dtype() != DType::Float32 ||
      at_largest(x.size(last)) > std::min(kMostClasses, at_largest(x.size(last - 1)))) {
    return {};
  }
  Axes swapped(x.rank());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[last - 1], swapped[last]);
  const Value rows = transpose_earlier(x, swapped, sweep);
  if (!rows) return {};
  return reshape(reduce(node.attributes.reduction, rows, {last - 1}, true),
                 node.outputs[0].shape());
}

}  // namespace

bool interpolates_linearly(const Node* node) {
  return node != nullptr && node->op == Op::Resample && node->inputs[2].size(1) == 2 &&
         keeps_constants(*node) &&
         std::ranges::all_of(node->inputs[2].constant()->as<float>(),
                             [](float weight) { return weight >= 0; });
}

Value quantize_resize(Value x, Quantization quantization, const Sweep& sweep) {
  const Node* second = x.producer();
  if (!interpolates_linearly(second)) return {};
  const Node* first = sweep.sole(second->inputs[0], Op::Resample);
  const Node* source =
      interpolates_linearly(first) ? first->inputs[0].from(Op::Dequantize) : nullptr;
  if (source == nullptr) return {};
  // The second pass requantizes, and its weights must stay below 2.
  const Quantization from = source->attributes.quantization[0];
  const double ratio = double{from.scale()} / quantization.scale();
  if (!(ratio > 0 && ratio < 1.999)) return {};
  const double offset = quantization.zero_point() - from.zero_point() * ratio + 0.5;
  const Value wide =
      with_inputs(*first, {source->inputs[0], first->inputs[1], fixed_weights(*first, 1)});
  return with_inputs(*second, {wide, second->inputs[1], fixed_weights(*second, ratio),
                               scalar(x.graph(), std::rint(offset * 128), DType::Int32)});
}

Value project_before_upsampling(const Node& node, const Sweep& sweep) {
  if (!is_pointwise_product(node) || node.attributes.unary != UnaryFunction::Identity ||
      clamps(node.attributes)) {
    return {};
  }
  Value x = node.inputs[product::kInput];
  if (at_largest(node.outputs[0].size(-1)) > at_largest(x.size(-1))) return {};
  std::vector<const Node*> passes;
  while (const Node* pass = sole_upsampling(x, sweep)) {
    if (pass->attributes.axis == x.rank() - 1 || !keeps_constants(*pass)) break;
    passes.push_back(pass);
    x = pass->inputs[0];
  }
  if (passes.empty()) return {};
  const Value residual = node.input(product::kResidual);
  Node early = node;
  if (residual) early.inputs[product::kResidual] = {};
  Value y = with_first_input(early, x);
  for (; !passes.empty(); passes.pop_back()) y = with_first_input(*passes.back(), y);
  return residual ? y + residual : y;
}

Value transpose_before_upsampling(const Node& node, const Sweep& sweep) {
  if (node.op == Op::Reduce) return find_classes_by_rows(node, sweep);
  if (node.op != Op::Transpose) return {};
  return transpose_earlier(node.inputs[0], node.attributes.axes, sweep);
}

}  // namespace rt::converter
