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

Tensors loop(const Call& call) {
  for (Tensors carried = call.operands;; carried = call.run(carried, 1)) {
    const Tensors condition = call.run(carried, 0);
    const auto goes_on = condition.size() == 1 ? uniform_value(condition[0].narrow) : std::nullopt;
    if (!goes_on) {
      fail(
          "the number of rounds must be known at conversion; give the input that sets it a value "
          "with --fix or --dim, or run the loop in the app");
    }
    if (*goes_on == 0) return carried;
  }
}

/// An index that is out of range takes the last branch.
Tensors branch(const Call& call, Value index) {
  const size_t last = std::max<size_t>(call.op.regions.size(), 1) - 1;
  if (const std::optional<double> known = uniform_value(index)) {
    const bool listed = *known >= 0 && *known < static_cast<double>(last);
    return call.run({}, listed ? static_cast<size_t>(*known) : last);
  }
  Tensors results = call.run({}, last);
  for (size_t i = 0; i < last; ++i) {
    const Tensors taken = call.run({}, i);
    if (taken.size() != results.size()) fail("its branches give different numbers of results");
    const Value chosen = lower::equal(index, scalar_like(index, static_cast<double>(i)));
    for (size_t k = 0; k < taken.size(); ++k) {
      results[k] = select(chosen, taken[k].whole(), results[k].whole());
    }
  }
  return results;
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
      {"call", call_function},
      {"composite", composite},
      {"while", loop},
      {"case", [](const Call& c) { return branch(c, c.input(0)); }},
      {"if", [](const Call& c) { return branch(c, lower::logical_not(c.input(0))); }},
      {"optimization_barrier", identity},
      {"@mark_tensor", identity},
      {"@Sharding", identity},
      {"sdy.sharding_constraint", identity},
      {"@check.*", assertion},
      {"@shape_assertion", assertion},
  };
}

}  // namespace rt::converter::stablehlo
