#include "converter/lower/control.h"
#include "converter/error.h"
#include "converter/frontends/stablehlo/operators.h"
#include "converter/lower/elementwise.h"

namespace rt::converter::stablehlo {
namespace {

Tensors identity(const Call& call) { return call.operands; }
Tensors assertion(const Call& /*call*/) { return {}; }

Tensors call_function(const Call& call) {
  return call.inliner.run_function(call.attribute({"callee"}).text, call.operands);
}

Tensors composite(const Call& call) {
  if (const Operator* known = composite_operator(call.op)) return known->lower(call);
  return call.inliner.run_function(call.attribute({"decomposition"}).text, call.operands);
}

lower::Values whole(const Tensors& tensors) {
  lower::Values values;
  for (const Tensor& tensor : tensors) values.push_back(tensor.whole());
  return values;
}

Tensors loop(const Call& call) {
  const auto run = [&](const lower::Values& carried, size_t region) {
    return whole(call.run({carried.begin(), carried.end()}, region));
  };
  const auto condition = [&](const lower::Values& carried) {
    const lower::Values results = run(carried, 0);
    if (results.size() != 1) fail("its condition has {} results", results.size());
    return results[0];
  };
  const lower::Values results = lower::while_loop(
      whole(call.operands), condition, [&](const lower::Values& values) { return run(values, 1); });
  return {results.begin(), results.end()};
}

/// Chooses among the regions from `first` up to `last`, which an index out of their range takes.
/// Halving them keeps the branches shallow.
lower::Values choose(const Call& call, Value index, size_t first, size_t last) {
  if (first == last) return whole(call.run({}, first));
  const size_t middle = (first + last) / 2;
  const Value low =
      binary(BinaryFunction::And, lower::less_equal(scalar_like(index, 0), index),
             lower::less_equal(index, scalar_like(index, static_cast<double>(middle))));
  return lower::branch(
      low, [&] { return choose(call, index, first, middle); },
      [&] { return choose(call, index, middle + 1, last); });
}

Tensors branch(const Call& call, Value index) {
  const size_t last = std::max<size_t>(call.op.regions.size(), 1) - 1;
  const lower::Values results = choose(call, cast(index, DType::Int64), 0, last);
  return {results.begin(), results.end()};
}

}  // namespace

const Operator* composite_operator(const Operation& op) {
  const std::vector<Attribute>& items = op.attributes.items;
  if (op.name != "composite" || items.empty()) return nullptr;
  const Attribute* name = items[0].text.empty() ? op.attributes.find("name") : items.data();
  return name != nullptr && name->text.starts_with("chlo.") ? find_operator(name->text) : nullptr;
}

Operators control_operators() {
  return {
      {"call", call_function, Inert{"no_inline arg_attrs res_attrs"}},
      {"composite", composite, Inert{"name version decomposition composite_attributes"}},
      {"while", loop},
      {"case", [](const Call& c) { return branch(c, c.input(0)); }},
      {"if", [](const Call& c) { return branch(c, lower::logical_not(c.input(0))); }},
      {"optimization_barrier", identity},
      {"@mark_tensor", identity, kCallingConvention},
      {"@Sharding", identity, kCallingConvention},
      {"sdy.sharding_constraint", identity, Inert{"*"}},
      {"@check.*", assertion, Inert{"*"}},
      {"@shape_assertion", assertion, Inert{"*"}},
  };
}

}  // namespace rt::converter::stablehlo
