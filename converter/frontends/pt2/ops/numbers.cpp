#include "converter/frontends/pt2/operators.h"
#include "converter/lower/computed_sizes.h"
#include "converter/lower/elementwise.h"

namespace rt::converter::pt2 {
namespace {

// A number that the graph computes is a tensor of rank 0. Whole ones keep their formulas.

Value as_real(const Call& call, int position) {
  return cast(call.tensor(position), DType::Float32);
}

bool are_sizes(const Call& call) {
  return !is_float(call.tensor(0).dtype()) && !is_float(call.tensor(1).dtype()) &&
         call.tensor(0).contents() && call.tensor(1).contents();
}

template <Arithmetic kOnSizes, BinaryFunction kOnValues>
Value arithmetic(const Call& call) {
  if (are_sizes(call)) {
    return size_scalar(call.graph(), apply(kOnSizes, call.size(0), call.size(1)));
  }
  if (is_float(call.tensor(0).dtype()) || is_float(call.tensor(1).dtype())) {
    return binary(kOnValues, as_real(call, 0), as_real(call, 1));
  }
  return binary(kOnValues, call.tensor(0), call.tensor(1));
}

template <bool kRemainder>
Value divide(const Call& call) {
  if (are_sizes(call)) {
    const Size a = call.size(0);
    return size_scalar(call.graph(), kRemainder ? a % call.size(1) : a / call.size(1));
  }
  const bool real = is_float(call.tensor(0).dtype()) || is_float(call.tensor(1).dtype());
  const Value a = real ? as_real(call, 0) : call.tensor(0);
  const Value b = real ? as_real(call, 1) : call.tensor(1);
  return kRemainder ? lower::floor_mod(a, b) : lower::floor_divide(a, b);
}

Values assertion(const Call& call) {
  lower::assume(call.self());
  return {};
}

Values constraint(const Call& call) {
  if (call.has("max")) lower::assume(lower::less_equal(call.self(), call.tensor("max")));
  return {};
}

Value power(const Call& call) {
  if (!are_sizes(call) || call.integer(1) < 0 || call.integer(1) > 62) {
    return lower::power(as_real(call, 0), as_real(call, 1));
  }
  Size product = 1;
  for (int64_t i = 0; i < call.integer(1); ++i) product = product * call.size(0);
  return size_scalar(call.graph(), product);
}

template <UnaryFunction kRounding>
Value whole(const Call& call) {
  const Value x = call.self();
  return cast(is_float(x.dtype()) ? unary(kRounding, x) : x, DType::Int64);
}

Value item(const Call& call) {
  const Value x = reshape(call.self(), {});
  return is_float(x.dtype()) ? x : cast(x, DType::Int64);
}

}  // namespace

Operators number_operators() {
  using C = const Call&;
  return {
      {"sym_size", +[](C c) { return size_scalar(c.graph(), c.self().size(c.integer("dim"))); }},
      {"sym_numel", +[](C c) { return size_scalar(c.graph(), c.self().shape().elements()); }},
      {"item _local_scalar_dense", item},
      {"_operator.add", arithmetic<Arithmetic::Add, BinaryFunction::Add>},
      {"_operator.sub", arithmetic<Arithmetic::Sub, BinaryFunction::Sub>},
      {"_operator.mul", arithmetic<Arithmetic::Mul, BinaryFunction::Mul>},
      {"torch.sym_min", arithmetic<Arithmetic::Min, BinaryFunction::Min>},
      {"torch.sym_max", arithmetic<Arithmetic::Max, BinaryFunction::Max>},
      {"_operator.floordiv", divide<false>},
      {"_operator.mod", divide<true>},
      {"_operator.truediv", +[](C c) { return as_real(c, 0) / as_real(c, 1); }},
      {"_operator.pow", power},
      {"_operator.neg", +[](C c) { return 0 - c.self(); }},
      {"_operator.pos", +[](C c) { return c.self(); }},
      {"torch.sym_float", +[](C c) { return as_real(c, 0); }},
      {"torch.sym_int math.trunc", +[](C c) { return cast(c.self(), DType::Int64); }},
      {"math.floor", whole<UnaryFunction::Floor>},
      {"math.ceil", whole<UnaryFunction::Ceil>},
      {"torch._sym_sqrt torch.sym_sqrt", +[](C c) { return lower::sqrt(as_real(c, 0)); }},
      {"_assert_scalar", assertion, Inert{"*"}},
      {"sym_constrain_range sym_constrain_range_for_size", constraint, Inert{"*"}},
      {"_assert_tensor_metadata _assert_async", +[](C) { return Values(); }, Inert{"*"}},
  };
}

}  // namespace rt::converter::pt2
