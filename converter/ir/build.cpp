#include "converter/ir/build.h"

#include <algorithm>
#include <numeric>

#include "converter/error.h"
#include "converter/ir/evaluate.h"
#include "converter/limits.h"

namespace rt::converter {
namespace {

std::vector<Size> list(const Sizes& shape) {
  if (!shape.valid()) fail("a tensor would have more than {} axes", kMaxRank);
  return {shape.begin(), shape.end()};
}

/// Brings operands to one rank.
std::vector<Value> aligned(std::vector<Value> operands) {
  const int rank = std::ranges::max(operands, {}, &Value::rank).rank();
  for (Value& operand : operands) operand = with_rank(operand, rank);
  return operands;
}

}  // namespace

int normalize_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail("axis {} does not exist at rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes inverse(const Axes& axes) {
  Axes undone(axes.size());
  const auto rank = static_cast<int>(axes.size());
  for (int i = 0; i < rank; ++i) undone[normalize_axis(axes[i], rank)] = i;
  return undone;
}

Sizes shape_from(const std::vector<Size>& sizes) {
  if (sizes.size() > kMaxRank) fail("a tensor would have more than {} axes", kMaxRank);
  return {sizes.begin(), sizes.end()};
}

Value scalar(Graph& graph, double number, DType dtype) {
  return graph.constant(converted(Constant({}, std::vector{number}), dtype));
}

Value scalar_like(Value x, double number) { return scalar(x.graph(), number, x.dtype()); }

Value size_vector(Graph& graph, const std::vector<Size>& sizes) {
  return graph.add({.op = Op::Sizes, .sizes = sizes});
}

Value size_scalar(Graph& graph, Size size, DType dtype) {
  return cast(reshape(size_vector(graph, {size}), {}), dtype);
}

Value iota(Graph& graph, Size count) { return graph.add({.op = Op::Range, .sizes = {count}}); }

std::optional<double> uniform_value(Value x) {
  if (!x || x.constant() == nullptr || x.constant()->elements() == 0) return std::nullopt;
  const auto bytes = x.constant()->as<std::byte>();
  const size_t width = size_of(x.dtype());
  const auto rest = bytes.subspan(width);
  const auto differing = std::ranges::mismatch(rest, bytes).in1;
  Budget::spend_steps(static_cast<size_t>(differing - rest.begin()) / width);
  if (differing != rest.end()) return std::nullopt;
  return converted(Constant(x.dtype(), {}, bytes.first(width)), DType::Float64).as<double>()[0];
}

Value reshape(Value x, const Sizes& shape) {
  return x.graph().add({.op = Op::Reshape, .inputs = {x}, .sizes = list(shape)});
}

Value unsqueeze(Value x, int64_t axis) {
  std::vector<Size> shape = list(x.shape());
  shape.insert(shape.begin() + normalize_axis(axis, x.rank() + 1), 1);
  return reshape(x, shape_from(shape));
}

Value squeeze(Value x, int64_t axis) {
  if (!may_equal(x.size(axis), 1)) {
    fail("axis {} of {} cannot be squeezed", axis, to_string(x.shape()));
  }
  std::vector<Size> shape = list(x.shape());
  shape.erase(shape.begin() + normalize_axis(axis, x.rank()));
  return reshape(x, shape_from(shape));
}

Value with_rank(Value x, int rank) {
  if (rank <= x.rank()) return x;
  std::vector<Size> shape = list(x.shape());
  shape.insert(shape.begin(), std::min<size_t>(rank - x.rank(), kMaxRank + 1), 1);
  return reshape(x, shape_from(shape));
}

Value transpose(Value x, const Axes& axes) {
  return x.graph().add({.op = Op::Transpose, .inputs = {x}, .attributes = {.axes = axes}});
}

Value move_axis(Value x, int64_t from, int64_t to) {
  Axes axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  const int moved = normalize_axis(from, x.rank());
  axes.erase(axes.begin() + moved);
  axes.insert(axes.begin() + normalize_axis(to, x.rank()), moved);
  return transpose(x, axes);
}

Value slice(Value x, int64_t axis, Size start, Size count, int step) {
  const int sliced = normalize_axis(axis, x.rank());
  Node node = {.op = Op::Slice, .inputs = {x}};
  for (int i = 0; i < x.rank(); ++i) {
    node.sizes.push_back(i == sliced ? start : 0);
    node.sizes.push_back(i == sliced ? count : x.size(i));
    node.attributes.strides.push_back(i == sliced ? step : 1);
  }
  return x.graph().add(node);
}

Value expand(Value x, const Sizes& shape) {
  return x.graph().add({.op = Op::Expand,
                        .inputs = {with_rank(x, static_cast<int>(shape.rank()))},
                        .sizes = list(shape)});
}

Value concat(const std::vector<Value>& parts, int64_t axis) {
  if (parts.empty()) fail("there is nothing to concatenate");
  return parts[0].graph().add({.op = Op::Concat,
                               .inputs = parts,
                               .attributes = {.axis = normalize_axis(axis, parts[0].rank())}});
}

Value pad(Value x, const std::vector<Size>& before, const std::vector<Size>& after, Value value) {
  if (std::ssize(before) != x.rank() || std::ssize(after) != x.rank()) {
    fail("padding for {} axes does not fit {}", before.size(), to_string(x.shape()));
  }
  Node node = {.op = Op::Pad, .inputs = {x, reshape(value, {})}};
  for (size_t i = 0; i < before.size(); ++i) {
    node.sizes.insert(node.sizes.end(), {before[i], after[i]});
  }
  return x.graph().add(node);
}

Value gather(Value x, Value indices, int64_t axis) {
  if (indices.dtype() != DType::Int32) indices = cast(indices, DType::Int64);
  return x.graph().add({.op = Op::Gather,
                        .inputs = {x, indices},
                        .attributes = {.axis = normalize_axis(axis, x.rank())}});
}

Value cast(Value x, DType dtype) {
  return x.graph().add(
      {.op = Op::Cast, .inputs = {x}, .attributes = {.dtype = static_cast<schema::DType>(dtype)}});
}

Value unary(UnaryFunction function, Value x) {
  return x.graph().add({.op = Op::Unary, .inputs = {x}, .attributes = {.unary = function}});
}

Value clamp(Value x, float min, float max) {
  if (x.dtype() == DType::Float32) {
    return x.graph().add({.op = Op::Unary, .inputs = {x}, .attributes = {.min = min, .max = max}});
  }
  return binary(BinaryFunction::Min, binary(BinaryFunction::Max, x, scalar_like(x, min)),
                scalar_like(x, max));
}

Value binary(BinaryFunction function, Value a, Value b) {
  return a.graph().add(
      {.op = Op::Binary, .inputs = aligned({a, b}), .attributes = {.binary = function}});
}

Value select(Value condition, Value a, Value b) {
  return a.graph().add({.op = Op::Select, .inputs = aligned({condition, a, b})});
}

Value quantize(Value x, Quantization quantization, bool divide) {
  return x.graph().add({.op = Op::Quantize,
                        .inputs = {x},
                        .attributes = {.quantization = {quantization}, .divide = divide}});
}

Value dequantize(Value x, Quantization quantization) {
  return x.graph().add(
      {.op = Op::Dequantize, .inputs = {x}, .attributes = {.quantization = {quantization}}});
}

Value reduce(Reduction reduction, Value x, Axes axes, bool keep_axes) {
  for (int& axis : axes) axis = normalize_axis(axis, x.rank());
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());

  Sizes kept;
  Axes order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) {
      order.push_back(axis);
      kept.push_back(x.size(axis));
    } else if (keep_axes) {
      kept.push_back(1);
    }
  }
  if (axes.empty()) return x;
  if (axes.back() - axes.front() >= std::ssize(axes)) {
    // The operator takes consecutive axes, so bring these together at the end.
    order.insert(order.end(), axes.begin(), axes.end());
    x = transpose(x, order);
    std::iota(axes.begin(), axes.end(), x.rank() - std::ssize(axes));
  }
  const Node node = {
      .op = Op::Reduce, .inputs = {x}, .attributes = {.axes = axes, .reduction = reduction}};
  return reshape(x.graph().add(node), kept);
}

Value softmax(Value x, int64_t axis, bool logarithm) {
  const Node node = {.op = Op::Softmax,
                     .inputs = {move_axis(x, axis, -1)},
                     .attributes = {.logarithm = logarithm}};
  return move_axis(x.graph().add(node), -1, axis);
}

Value layer_norm(Value x, int64_t axis, Value gain, Value bias, float epsilon, bool centered) {
  const auto first = static_cast<size_t>(normalize_axis(axis, x.rank()));
  const Sizes inner(x.shape().begin() + first, x.shape().end());
  Sizes rows(x.shape().begin(), x.shape().begin() + first);
  rows.push_back(inner.elements());

  // The operator takes a gain and a bias that are the same for every row.
  const auto per_column = [&](Value v) {
    return !v || with_rank(v, x.rank()).shape().elements(0, first) == 1;
  };
  const auto flat = [&](Value v) {
    if (!v) return v;
    v = with_rank(v, x.rank());
    v = reshape(v, Sizes(v.shape().begin() + first, v.shape().end()));
    return reshape(expand(v, inner), {inner.elements()});
  };
  Node node = {.op = Op::LayerNorm,
               .inputs = {reshape(x, rows)},
               .attributes = {.epsilon = epsilon, .centered = centered}};
  const bool fused = per_column(gain) && per_column(bias);
  if (fused) node.inputs.insert(node.inputs.end(), {flat(gain), flat(bias)});
  Value y = reshape(x.graph().add(node), x.shape());
  if (!fused && gain) y = y * gain;
  return !fused && bias ? y + bias : y;
}

Value matmul(Value a, Value b) {
  if (a.rank() == 0 || b.rank() == 0) fail("a matrix product needs operands of rank 1 or more");
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, 0), b), -2);
  if (b.constant() != nullptr && a.constant() == nullptr && b.dtype() == DType::Float32 &&
      b.shape().elements(0, b.rank() - 2) == 1 && b.constant()->elements() > 0) {
    const Value weights = transpose(reshape(b, {b.size(-2), b.size(-1)}), {1, 0});
    return linear(with_rank(a, b.rank()), weights, {});
  }
  return a.graph().add({.op = Op::MatMul, .inputs = aligned({a, b})});
}

Value linear(Value x, Value weights, Value bias) {
  const bool packable = weights.constant() != nullptr && weights.constant()->elements() > 0 &&
                        x.constant() == nullptr && x.dtype() == DType::Float32;
  const Value y = packable ? x.graph().add({.op = Op::Linear, .inputs = {x, weights}})
                           : matmul(x, transpose(weights, {1, 0}));
  // A pass moves the bias into the Linear, as it does for a source that adds its own.
  return bias ? y + bias : y;
}

}  // namespace rt::converter
