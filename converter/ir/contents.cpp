#include "converter/ir/contents.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/ir/evaluate.h"
#include "converter/ir/traits.h"

namespace rt::converter {
namespace {

using Contents = std::optional<std::vector<Size>>;

constexpr int64_t kMaxContents = 64;

bool is_small(const Sizes& shape) {
  return std::ranges::all_of(shape, &Size::known) && shape.elements().value() <= kMaxContents;
}

/// Whether the type holds every value that the size can take.
bool holds(DType dtype, Size size) {
  const Range range = range_of(size);
  switch (dtype) {
    case DType::Int64: return size != Size::kInvalid;
    case DType::Int32: return range.min >= INT32_MIN && range.max <= INT32_MAX;
    case DType::Float32: return range.min >= -(1 << 24) && range.max <= (1 << 24);
    case DType::Bool: return range.min >= 0 && range.max <= 1;
    default: return false;
  }
}

/// Runs an operator that moves data on the positions of the elements, in place of the elements.
Contents moved(const Node& node, const Sizes& shape) {
  if (!std::ranges::all_of(node.sizes, &Size::known)) return std::nullopt;
  std::vector<Size> pool;
  std::deque<Constant> positions;
  std::vector<const Constant*> inputs;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Value input = node.inputs[i];
    if (!is_data_input(node.op, i)) {
      if (input.constant() == nullptr) return std::nullopt;
      inputs.push_back(input.constant());
      continue;
    }
    if (!input.contents()) return std::nullopt;
    const auto own = positions.emplace_back(DType::Int64, fixed_shape(input.shape())).as<int64_t>();
    std::iota(own.begin(), own.end(), static_cast<int64_t>(pool.size()));
    pool.insert(pool.end(), input.contents()->begin(), input.contents()->end());
    inputs.push_back(&positions.back());
  }
  const std::array outputs = {Type{DType::Int64, shape}};
  const std::vector<Constant> results = evaluate(node, inputs, outputs);
  std::vector<Size> contents;
  for (const int64_t position : results[0].as<int64_t>()) contents.push_back(pool[position]);
  return contents;
}

/// Where element `index` of a broadcast result comes from.
size_t source_index(size_t index, const Sizes& result, const Sizes& source) {
  size_t position = 0;
  size_t stride = 1;
  for (size_t axis = result.rank(); axis-- > 0;) {
    const auto size = static_cast<size_t>(result[axis].value());
    if (source[axis] != 1) position += index % size * stride;
    stride *= static_cast<size_t>(source[axis].value());
    index /= size;
  }
  return position;
}

Size divide_toward_zero(Size a, Size b) {
  if (range_of(b).min < 0) {
    return range_of(b).max <= 0 ? 0 - divide_toward_zero(a, 0 - b) : Size::kInvalid;
  }
  return max(a, 0) / b - max(0 - a, 0) / b;
}

Size is_equal(Size a, Size b) { return 1 - is_less(a, b) - is_less(b, a); }

/// Size::kInvalid where the result is no formula.
Size compute_binary(BinaryFunction function, DType dtype, Size a, Size b) {
  const bool logical = dtype == DType::Bool;
  switch (function) {
    case BinaryFunction::Add: return a + b;
    case BinaryFunction::Sub: return a - b;
    case BinaryFunction::Mul: return a * b;
    case BinaryFunction::Div:
      return is_float(dtype) && a % b != 0 ? Size::kInvalid : divide_toward_zero(a, b);
    case BinaryFunction::Rem: return a - divide_toward_zero(a, b) * b;
    case BinaryFunction::Min: return min(a, b);
    case BinaryFunction::Max: return max(a, b);
    case BinaryFunction::Equal: return is_equal(a, b);
    case BinaryFunction::Less: return is_less(a, b);
    case BinaryFunction::LessEqual: return 1 - is_less(b, a);
    case BinaryFunction::And: return logical ? min(a, b) : Size::kInvalid;
    case BinaryFunction::Or: return logical ? max(a, b) : Size::kInvalid;
    case BinaryFunction::Xor: return logical ? 1 - is_equal(a, b) : Size::kInvalid;
    default: return Size::kInvalid;
  }
}

Size compute_unary(UnaryFunction function, Size x) {
  switch (function) {
    case UnaryFunction::Identity:
    case UnaryFunction::Floor:
    case UnaryFunction::Ceil:
    case UnaryFunction::Round: return x;
    case UnaryFunction::Neg: return 0 - x;
    case UnaryFunction::Abs: return max(x, 0 - x);
    default: return Size::kInvalid;
  }
}

Contents element_wise(const Node& node, const Type& output) {
  if (!std::ranges::all_of(node.inputs, [](Value v) { return v.contents().has_value(); })) {
    return std::nullopt;
  }
  std::vector<Size> contents(output.shape.elements().value());
  for (size_t i = 0; i < contents.size(); ++i) {
    const auto operand = [&](size_t input) {
      const Value value = node.inputs[input];
      return (*value.contents())[source_index(i, output.shape, value.shape())];
    };
    if (node.op == Op::Binary) {
      contents[i] =
          compute_binary(node.attributes.binary, node.inputs[0].dtype(), operand(0), operand(1));
    } else if (node.op == Op::Select) {
      contents[i] = choose(operand(0), operand(1), operand(2));
    } else if (output.dtype == DType::Bool) {
      contents[i] = 1 - is_equal(operand(0), 0);
    } else {
      contents[i] = compute_unary(node.attributes.unary, operand(0));
    }
  }
  return contents;
}

/// Sizes that were scaled in float and then rounded, as exporters compute a resized shape.
Contents rounded_quotient(const Node& node, const Type& output) {
  const bool truncates =
      node.op == Op::Cast && !is_float(output.dtype) && output.dtype != DType::Bool;
  const bool up = node.attributes.unary == UnaryFunction::Ceil;
  const Node* scaled = node.inputs[0].from(Op::Binary);
  if (!(truncates || up || node.attributes.unary == UnaryFunction::Floor) || scaled == nullptr ||
      scaled->inputs[0].dtype() != DType::Float32 || !scaled->inputs[0].contents() ||
      scaled->inputs[1].constant() == nullptr) {
    return std::nullopt;
  }
  const bool divides = scaled->attributes.binary == BinaryFunction::Div;
  if (!divides && scaled->attributes.binary != BinaryFunction::Mul) return std::nullopt;

  constexpr int64_t kDenominator = 1024;
  std::vector<Size> contents(output.shape.elements().value());
  for (size_t i = 0; i < contents.size(); ++i) {
    const Value sizes = scaled->inputs[0];
    const Value factors = scaled->inputs[1];
    const float factor =
        factors.constant()->as<float>()[source_index(i, output.shape, factors.shape())] *
        kDenominator;
    if (!(factor >= 1 && factor < 1e9F && factor == std::floor(factor))) return std::nullopt;
    const auto whole = static_cast<int64_t>(factor);
    const int64_t common = std::gcd(whole, kDenominator);
    const Size a = (*sizes.contents())[source_index(i, output.shape, sizes.shape())] *
                   ((divides ? kDenominator : whole) / common);
    const Size b = (divides ? whole : kDenominator) / common;
    contents[i] = up ? ceil_div(a, b) : truncates ? divide_toward_zero(a, b) : a / b;
  }
  return contents;
}

Contents reduced(const Node& node, const Type& output) {
  const Contents& inputs = node.inputs[0].contents();
  if (!inputs || inputs->empty() || output.shape.elements() != 1) return std::nullopt;
  Arithmetic op{};
  switch (node.attributes.reduction) {
    case Reduction::Sum: op = Arithmetic::Add; break;
    case Reduction::Product: op = Arithmetic::Mul; break;
    case Reduction::Min: op = Arithmetic::Min; break;
    case Reduction::Max: op = Arithmetic::Max; break;
    default: return std::nullopt;
  }
  return std::vector{std::accumulate(inputs->begin() + 1, inputs->end(), inputs->front(),
                                     [&](Size a, Size b) { return rt::apply(op, a, b); })};
}

}  // namespace

Contents contents_of(const Constant& constant) {
  if (constant.elements() > kMaxContents) return std::nullopt;
  if (is_float(constant.dtype())) {
    const auto whole = [](float x) { return std::abs(x) <= 0x1p24F && x == std::floor(x); };
    if (constant.dtype() != DType::Float32 || !std::ranges::all_of(constant.as<float>(), whole)) {
      return std::nullopt;
    }
  }
  const Constant wide = converted(constant, DType::Int64);
  std::vector<Size> contents;
  // The lowest int64 marks an invalid Size. As an open end of a slice, its neighbour serves as
  // well.
  for (const int64_t x : wide.as<int64_t>()) contents.emplace_back(std::max(x, -INT64_MAX));
  return contents;
}

Contents contents_of(const Node& node, const Type& output) {
  const Attributes& attributes = node.attributes;
  if (!is_small(output.shape) || !attributes.quantization.empty() || clamps(attributes)) {
    return std::nullopt;
  }
  Contents contents;
  if (node.op == Op::Sizes) {
    contents = node.sizes;
  } else if (moves_data(node.op)) {
    contents = moved(node, output.shape);
  } else if (node.op == Op::Reduce) {
    contents = reduced(node, output);
  } else if (node.op == Op::Binary || node.op == Op::Select) {
    contents = element_wise(node, output);
  } else if (node.op == Op::Unary || node.op == Op::Cast) {
    contents =
        node.inputs[0].contents() ? element_wise(node, output) : rounded_quotient(node, output);
  }
  if (contents && !std::ranges::all_of(*contents, [&](Size s) { return holds(output.dtype, s); })) {
    return std::nullopt;
  }
  return contents;
}

Constant constant_from(const std::vector<Size>& contents, const Type& type) {
  Constant wide(DType::Int64, fixed_shape(type.shape));
  std::ranges::transform(contents, wide.as<int64_t>().begin(), &Size::value);
  return converted(wide, type.dtype);
}

}  // namespace rt::converter
