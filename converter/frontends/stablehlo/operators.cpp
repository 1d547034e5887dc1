#include "converter/frontends/stablehlo/operators.h"

namespace rt::converter::stablehlo {
namespace {

const OperatorTable<Operator>& table() {
  static const OperatorTable<Operator> all({
      {"Calls, branches and loops", control_operators()},
      {"Constants and shapes", shape_operators()},
      {"Element-wise", elementwise_operators()},
      {"Indexing", indexing_operators()},
      {"Products", product_operators()},
      {"Reductions and normalizations", reduction_operators()},
      {"Sorting", ordering_operators()},
  });
  return all;
}

}  // namespace

const Operator* find_operator(std::string_view name) { return table().find(name); }

std::string list_operators() {
  return R"(
## StableHLO

Text is read, in the short or the generic syntax; bytecode is not. `@name` is a `custom_call`.

- The model is `@main`. An input is named by its `loc("name")`, or else `arg0`, `arg1` and so on. An
  output is named by its `jax.result_info`, or else `output0`, `output1` and so on.
- Every float type is computed in float32. Inputs and outputs keep their own types.
- Complex numbers, tuples, quantized types, float8 and integers of 2 or 4 bits are refused.
- JAX's symbolic sizes keep their names, for `--dim`.
- Calls and composites are inlined. `if`, `case` and `while`
  [may depend on data](converting.md#branches-and-loops).
- `sort` must order by its operands' values. `scatter` drops a window that is not wholly in bounds.
- `@check.*` and `@shape_assertion` are assertions with no result, and are dropped.
- Attributes with a dialect's prefix, such as `mhlo.sharding`, are dropped too.

)" + table().markdown(as_code);
}

}  // namespace rt::converter::stablehlo
