#include "converter/lower/intervals.h"

#include <algorithm>
#include <map>

#include "converter/ir/evaluate.h"
#include "converter/ir/traits.h"
#include "converter/limits.h"

namespace rt::converter::lower {
namespace {

/// Nodes further back than this are taken to give anything.
constexpr int kMaxDepth = 100;
/// Covers the rounding of a float sum or function.
constexpr double kSlack = 1e-5;
constexpr Interval kEmpty = {INFINITY, -INFINITY};

Interval hull(Interval a, Interval b) { return {std::min(a.min, b.min), std::max(a.max, b.max)}; }

Interval clipped(Interval x, Interval limits) {
  return {std::min(std::max(x.min, limits.min), limits.max),
          std::min(std::max(x.max, limits.min), limits.max)};
}

Interval range_as_interval(Size size) {
  return {static_cast<double>(range_of(size).min), static_cast<double>(range_of(size).max)};
}

Interval product(Interval a, Interval b) {
  Interval all = kEmpty;
  for (const double x : {a.min, a.max}) {
    for (const double y : {b.min, b.max}) {
      const double corner = x == 0 || y == 0 ? 0 : x * y;
      all = hull(all, {corner, corner});
    }
  }
  return all;
}

Interval widened(Interval x) { return product(x, {1 - kSlack, 1 + kSlack}); }

Interval of_unary(UnaryFunction function, Interval x) {
  switch (function) {
    case UnaryFunction::Identity: return x;
    case UnaryFunction::Neg: return {-x.max, -x.min};
    case UnaryFunction::Abs: return {0, std::max(-x.min, x.max)};
    case UnaryFunction::Floor: return {std::floor(x.min), std::floor(x.max)};
    case UnaryFunction::Ceil: return {std::ceil(x.min), std::ceil(x.max)};
    case UnaryFunction::Round: return {std::nearbyint(x.min), std::nearbyint(x.max)};
    case UnaryFunction::Sqrt: return widened({0, std::sqrt(std::max(x.max, 0.0))});
    case UnaryFunction::Exp: return widened({0, std::exp(x.max)});
    case UnaryFunction::Sigmoid: return {0, 1};
    case UnaryFunction::Sign:
    case UnaryFunction::Sin:
    case UnaryFunction::Cos:
    case UnaryFunction::Tanh:
    case UnaryFunction::Erf: return {-1, 1};
    default: return {};
  }
}

Interval of_binary(BinaryFunction function, Interval a, Interval b) {
  switch (function) {
    case BinaryFunction::Add: return {a.min + b.min, a.max + b.max};
    case BinaryFunction::Sub: return {a.min - b.max, a.max - b.min};
    case BinaryFunction::Mul: return product(a, b);
    case BinaryFunction::Div:
      if (b.min <= 0) return {};
      return {std::min(a.min / b.min, a.min / b.max), std::max(a.max / b.min, a.max / b.max)};
    case BinaryFunction::Min: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case BinaryFunction::Max: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case BinaryFunction::Rem: {
      const double most = std::max(-b.min, b.max);
      return {a.min < 0 ? -most : 0, most};
    }
    default: return {};
  }
}

Interval of_reduction(const Node& node, Interval x) {
  Size count = 1;
  for (const int axis : node.attributes.axes) count = count * node.inputs[0].size(axis);
  switch (node.attributes.reduction) {
    case Reduction::Sum: {
      const Interval sum = product(x, range_as_interval(count));
      // No rounding passes a whole number that a float holds.
      const bool exact = x.min == std::trunc(x.min) && x.max == std::trunc(x.max) &&
                         std::max(-sum.min, sum.max) <= 0x1p24;
      return exact || !is_float(node.inputs[0].dtype()) ? sum : widened(sum);
    }
    case Reduction::Mean: return widened(x);
    case Reduction::Max:
    case Reduction::Min: return x;
    case Reduction::ArgMax:
    case Reduction::ArgMin: return {0, range_as_interval(count - 1).max};
    default: return {};
  }
}

Interval of_constant(const Constant& constant) {
  const Constant wide = converted(constant, DType::Float64);
  Interval all = kEmpty;
  for (const double x : wide.as<double>()) all = hull(all, {x, x});
  return all;
}

/// As a value of this type holds it.
Interval held(Interval x, DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  if (!(x.min <= x.max)) x = {};
  if (dtype == DType::UInt8 && (x.min < 0 || x.max > UINT8_MAX)) return {0, UINT8_MAX};
  if (!is_float(dtype)) return {std::trunc(x.min), std::trunc(x.max)};
  const auto rounded = [](double end) -> double {
    return std::abs(end) < 1e38 ? static_cast<float>(end) : end;
  };
  return {rounded(x.min), rounded(x.max)};
}

class Analysis {
 public:
  explicit Analysis(const std::map<size_t, double>& asserted) : asserted_(asserted) {}

  Interval of(Value x, int depth) {
    if (const auto known = known_.find(x.id()); known != known_.end()) return known->second;
    Budget::spend_steps(sizeof(Node));
    Interval found;
    if (x.constant() != nullptr) {
      found = of_constant(*x.constant());
    } else if (x.contents()) {
      found = kEmpty;
      for (const Size size : *x.contents()) found = hull(found, range_as_interval(size));
    } else if (x.producer() != nullptr && depth < kMaxDepth) {
      found = of_result(*x.producer(), x, depth + 1);
    }
    if (asserted_.contains(x.id())) found.max = std::min(found.max, asserted_.at(x.id()));
    return known_[x.id()] = held(found, x.dtype());
  }

 private:
  Interval of_result(const Node& node, Value y, int depth) {
    const Attributes& attributes = node.attributes;
    const auto input = [&](size_t index) { return of(node.inputs[index], depth); };
    const Interval limits = {attributes.min, attributes.max};
    if (!attributes.quantization.empty()) return {};
    if (moves_data(node.op)) {
      Interval all = kEmpty;
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (is_data_input(node.op, i)) all = hull(all, input(i));
      }
      return all;
    }
    switch (node.op) {
      case Op::Cast:
      case Op::Trim: return input(0);
      case Op::Unary: return clipped(of_unary(attributes.unary, input(0)), limits);
      case Op::Binary:
        if (y.dtype() == DType::Bool) return {0, 1};
        return clipped(of_binary(attributes.binary, input(0), input(1)), limits);
      case Op::Select: return hull(input(1), input(2));
      case Op::Reduce: return of_reduction(node, input(0));
      case Op::Range: return {0, range_as_interval(node.sizes[0] - 1).max};
      case Op::NonZero: return {0, range_as_interval(node.inputs[0].size(0)).max};
      case Op::TopK:
        if (y == node.outputs[0]) return input(0);
        return {0, range_as_interval(node.inputs[0].size(-1) - 1).max};
      case Op::Softmax: return attributes.logarithm ? Interval() : Interval{0, 1};
      case Op::Random: return {0, 1};
      default: return {};
    }
  }

  const std::map<size_t, double>& asserted_;
  std::map<size_t, Interval> known_;
};

}  // namespace

Interval interval_of(Value x, const std::map<size_t, double>& asserted) {
  return Analysis(asserted).of(x, 0);
}

}  // namespace rt::converter::lower
