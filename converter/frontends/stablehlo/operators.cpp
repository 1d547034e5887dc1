#include "converter/frontends/stablehlo/operators.h"

#include <fmt/format.h>

#include <algorithm>

namespace rt::converter::stablehlo {
namespace {

const std::map<std::string_view, Operators>& families() {
  static const std::map<std::string_view, Operators> all = {
      {"Calls, branches and loops", control_operators()},
      {"Constants and shapes", shape_operators()},
      {"Element-wise", elementwise_operators()},
      {"Indexing", indexing_operators()},
      {"Products", product_operators()},
      {"Reductions and normalizations", reduction_operators()},
      {"Sorting", ordering_operators()},
  };
  return all;
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  for (const auto& [title, operators] : families()) {
    const auto found = std::ranges::find(operators, name, &Operator::name);
    if (found != operators.end()) return &*found;
  }
  return nullptr;
}

std::string list_operators() {
  std::string text = R"(
## StableHLO

Text is read, in the short or the generic syntax; bytecode is not. `@name` is a `custom_call`.

- The model is `@main`. An input is named by its `loc("name")`, or else `arg0`, `arg1` and so on. An
  output is named by its `jax.result_info`, or else `output0`, `output1` and so on.
- Every float type is computed in float32. Inputs and outputs keep their own types.
- Complex numbers, tuples, quantized types, float8 and integers of 2 or 4 bits are refused.
- JAX's symbolic sizes keep their names, for `--dim`.
- Calls and composites are inlined. `while` is unrolled, so the data cannot steer it. Where the data
  steers `if` or `case`, every branch is computed.
- `sort` must order by its operands' values. `scatter` drops a window that is not wholly in bounds.
- `@check.*` and `@shape_assertion` are assertions with no result, and are dropped.

| Family | Operators |
|---|---|
)";
  for (const auto& [title, operators] : families()) {
    std::vector<std::string> names;
    for (const Operator& op : operators) names.push_back(fmt::format("`{}`", op.name));
    std::ranges::sort(names);
    text += fmt::format("| {} | {} |\n", title, fmt::join(names, ", "));
  }
  return text;
}

}  // namespace rt::converter::stablehlo
