#include "converter/frontends/pt2/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"

namespace rt::converter::pt2 {
namespace {

Value filled(const Call& call, Value number, const Sizes& shape) {
  return expand(cast(number, call.dtype()), shape);
}

Sizes shape_given(const Call& call) { return shape_from(call.sizes("size")); }

template <int kNumber>
Value uniform(const Call& call) {
  return filled(call, scalar(call.graph(), kNumber), shape_given(call));
}

template <int kNumber>
Value uniform_like(const Call& call) {
  return filled(call, scalar(call.graph(), kNumber), call.self().shape());
}

Value arange(const Call& call) {
  const Value start = call.has("start") ? call.tensor("start") : size_scalar(call.graph(), 0);
  const Value step = call.has("step") ? call.tensor("step") : size_scalar(call.graph(), 1);
  const Value end = call.tensor("end");
  // Whole numbers keep the length a formula, whatever the type of the result.
  const bool whole = !is_float(start.dtype()) && !is_float(end.dtype()) && !is_float(step.dtype());
  if (whole) return lower::arange(start, end, step);
  const auto real = [](Value x) { return cast(x, DType::Float32); };
  const auto is_free = [](Value x) { return x.constant() == nullptr; };
  if (is_free(start) || is_free(end) || is_free(step)) {
    const bool counts =
        !is_float(end.dtype()) && uniform_value(start) == 0 && uniform_value(step) == 1;
    return counts ? iota(call.graph(), call.size("end"))
                  : lower::arange(real(start), real(end), real(step));
  }
  // PyTorch counts in double.
  const auto number = [&](Key key, double fallback) {
    return call.has(key) ? call.reals(key).at(0) : fallback;
  };
  const double count = std::ceil((number("end", 0) - number("start", 0)) / number("step", 1));
  if (!(count >= 0 && count <= INT32_MAX)) fail("its bounds and step give {} elements", count);
  return real(iota(call.graph(), static_cast<int64_t>(count))) * real(step) + real(start);
}

Value linspace(const Call& call) {
  const Size steps = call.size("steps");
  const Value start = cast(call.tensor("start"), DType::Float32);
  const Value end = cast(call.tensor("end"), DType::Float32);
  const Value step = (end - start) / size_scalar(call.graph(), max(steps - 1, 1), DType::Float32);
  return cast(iota(call.graph(), steps), DType::Float32) * step + start;
}

Value eye(const Call& call) {
  const Size rows = call.size("n");
  const Value numbers = lower::diagonal_numbers(call.graph(), rows, call.size("m", rows));
  return lower::equal(numbers, scalar_like(numbers, 0));
}

/// Every result is cast to the type that the trace saw.
Value same(const Call& call) { return call.self(); }

}  // namespace

Operators creation_operators() {
  using C = const Call&;
  return {
      {"zeros new_zeros empty new_empty empty_strided new_empty_strided empty_permuted",
       uniform<0>},
      {"ones new_ones", uniform<1>},
      {"full new_full", +[](C c) { return filled(c, c.tensor("fill_value"), shape_given(c)); }},
      {"zeros_like empty_like zero", uniform_like<0>},
      {"ones_like", uniform_like<1>},
      {"full_like fill copy", +[](C c) { return filled(c, c.tensor(1), c.self().shape()); }},
      {"scalar_tensor clone _to_copy lift_fresh_copy alias_copy detach_copy "
       "prims.convert_element_type",
       same},
      {"to type_as contiguous", same, Sharing::IfPossible},
      {"alias detach lift_fresh resolve_conj resolve_neg", same, Sharing::Always},
      {"arange", arange},
      {"linspace", linspace},
      {"eye", eye},
  };
}

}  // namespace rt::converter::pt2
