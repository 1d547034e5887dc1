#include "converter/frontends/pt2/traced.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "converter/error.h"

namespace rt::converter::pt2 {
namespace {

int64_t example_of(const Json& number) {
  if (number.has("as_int")) return number["as_int"].natural();
  // A size that depends on data has no example.
  return number["as_expr"]["hint"]["as_int"].natural(2);
}

/// An input's axis is a symbol, or factor·symbol + shift, spelled as SymPy's constructors.
DeclaredAxis free_axis(const std::string& formula, int64_t example, const Json& ranges) {
  constexpr std::string_view kSymbol = "Symbol('";
  constexpr std::string_view kFactor = "Mul(Integer(";
  const size_t at = formula.find(kSymbol);
  if (at == std::string::npos) return {.size = example};
  if (at != formula.rfind(kSymbol)) return {};
  const size_t start = at + kSymbol.size();
  std::string name = formula.substr(start, formula.find('\'', start) - start);
  // The ranges are listed under the printed form of a formula.
  if (const size_t factor = formula.find(kFactor); factor != std::string::npos) {
    name = fmt::format("{}*{}", std::strtoll(&formula[factor + kFactor.size()], nullptr, 10), name);
  }
  if (formula.starts_with("Add(")) {
    const size_t digits = formula.find('(', formula.rfind("Integer(")) + 1;
    const int64_t shift = std::strtoll(&formula[digits], nullptr, 10);
    name += shift < 0 ? " - " + std::to_string(shift).substr(1) : " + " + std::to_string(shift);
  }
  DeclaredAxis axis = {.name = name};
  const Json min = ranges[name]["min_val"];
  const Json max = ranges[name]["max_val"];
  if (max.is_integer() && max.integer() > 0 && max.integer() < INT32_MAX) {
    // PyTorch writes a minimum of 2 by itself, and does not enforce it.
    const int64_t least = min.is_integer() ? min.integer() : 1;
    axis.range = {least <= 2 ? 1 : std::min(least, max.integer()), max.integer()};
  }
  return axis;
}

}  // namespace

DType dtype_from(int64_t code) {
  switch (code) {
    case 1: return DType::UInt8;
    case 2: return DType::Int8;
    case 3: return DType::Int16;
    case 4: return DType::Int32;
    case 5: return DType::Int64;
    case 6: return DType::Float16;
    case 7: return DType::Float32;
    case 8: return DType::Float64;
    case 12: return DType::Bool;
    case 13: return DType::BFloat16;
    case 28: return DType::UInt16;
    case 34: return DType::UInt32;
    case 35: return DType::UInt64;
    default:
      fail("the model has float8 or quantized tensors (type {}); export it with plain ones", code);
  }
}

Traced read_traced(const Json& meta, const Json& ranges) {
  // The three complex types follow the three floats that they are made of.
  const int64_t code = meta["dtype"].integer();
  const bool complex = code >= 9 && code <= 11;
  Traced tensor = {.dtype = dtype_from(complex ? code - 3 : code),
                   .offset = example_of(meta["storage_offset"]),
                   .complex = complex};
  const std::vector<Json> sizes = meta["sizes"].list();
  if (sizes.size() + (complex ? 1 : 0) > kMaxRank) {
    meta["sizes"].refuse(fmt::format("of at most {} axes", kMaxRank - (complex ? 1 : 0)),
                         "merge some axes, and export the model again");
  }
  for (const Json& size : sizes) {
    const int64_t example = tensor.sizes.emplace_back(example_of(size));
    tensor.axes.push_back(size.has("as_int")
                              ? DeclaredAxis{.size = example}
                              : free_axis(size["as_expr"]["expr_str"].text(), example, ranges));
  }
  for (const Json& stride : meta["strides"].list()) tensor.strides.push_back(example_of(stride));
  if (tensor.strides.size() != tensor.sizes.size()) {
    fail("the model has a tensor that is not strided; call to_dense() on it and export again");
  }
  return tensor;
}

Traced as_real(Traced tensor) {
  if (!std::exchange(tensor.complex, false)) return tensor;
  // A number too large to double lies beyond any file either way.
  const auto doubled = [](int64_t number) { return 2 * std::min<int64_t>(number, INT64_MAX / 2); };
  std::ranges::transform(tensor.strides, tensor.strides.begin(), doubled);
  tensor.offset = doubled(tensor.offset);
  tensor.sizes.push_back(2);
  tensor.strides.push_back(1);
  tensor.axes.push_back({.size = 2});
  return tensor;
}

std::vector<Run> runs_of(const Traced& tensor) {
  std::vector<Run> runs;
  for (size_t i = tensor.sizes.size(); i-- > 0;) {
    if (tensor.sizes[i] == 1) continue;
    if (!runs.empty() && runs.back().count * runs.back().stride == tensor.strides[i]) {
      runs.back().count = runs.back().count * tensor.sizes[i];
    } else {
      runs.push_back({tensor.sizes[i], tensor.strides[i]});
    }
  }
  return runs;
}

}  // namespace rt::converter::pt2
