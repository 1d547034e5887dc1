#include <cmath>

#include "converter/frontends/pt2/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/ranges.h"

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
    if (counts) return lower::arange(cast(start, end.dtype()), end, cast(step, end.dtype()));
    const Value numbers = lower::arange(real(start), real(end), real(step));
    if (is_float(call.dtype())) return numbers;
    const auto truncated = [](Value x) { return cast(x, DType::Int64); };
    return iota(call.graph(), numbers.size(0)) * truncated(step) + truncated(start);
  }
  const double first = call.number("start", 0);
  const double stride = call.number("step", 1);
  const int64_t count = lower::step_count(first, call.number("end", 0), stride);
  // For an integer type, PyTorch counts with the numbers as given and then truncates them.
  const auto held = [&](double x) { return is_float(call.dtype()) ? x : std::trunc(x); };
  return lower::progression(call.graph(), held(first), held(stride), count, call.dtype());
}

/// The first half counts up from the start, and the second half back from the end.
Value linspace(const Call& call) {
  Graph& graph = call.graph();
  const Size steps = call.size("steps");
  const Size gaps = max(steps - 1, 1);
  const Size half = min(max(steps / 2, 1), steps);
  const Value start = call.operand("start");
  const Value end = call.operand("end");
  const std::optional<double> first = uniform_value(start);
  const std::optional<double> last = uniform_value(end);
  if (steps.known() && first && last) {
    // PyTorch has the step in float32 for floats, and in double for integers.
    const auto held = [&](double x) { return is_float(call.dtype()) ? static_cast<float>(x) : x; };
    const double step = held(held(*last - *first) / static_cast<double>(gaps.value()));
    const Value back =
        lower::progression(graph, *last, -step, (steps - half).value(), call.dtype());
    return concat(
        {lower::progression(graph, *first, step, half.value(), call.dtype()), lower::flip(back, 0)},
        0);
  }
  const auto real = [](Value x) { return cast(x, DType::Float32); };
  const auto number = [&](Size n) { return size_scalar(graph, n, DType::Float32); };
  const Value step = (real(end) - real(start)) / number(gaps);
  const Value i = real(iota(graph, steps));
  return select(lower::less(i, number(half)), real(start) + step * i,
                real(end) - step * (number(steps - 1) - i));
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
      {"zeros new_zeros empty new_empty empty_strided new_empty_strided empty_permuted", uniform<0>,
       Inert{"self stride physical_layout"}},
      {"ones new_ones", uniform<1>, Inert{"self"}},
      {"full new_full", +[](C c) { return filled(c, c.operand("fill_value"), shape_given(c)); },
       Inert{"self"}},
      {"zeros_like empty_like zero", uniform_like<0>},
      {"ones_like", uniform_like<1>},
      {"full_like fill copy", +[](C c) { return filled(c, c.operand(1), c.self().shape()); }},
      {"scalar_tensor", +[](C c) { return c.operand(0); }},
      {"clone _to_copy lift_fresh_copy alias_copy detach_copy prims.convert_element_type", same},
      {"to type_as contiguous", same, Sharing::IfPossible, Inert{"other copy"}},
      {"alias detach lift_fresh resolve_conj resolve_neg", same, Sharing::Always},
      {"arange", arange},
      {"linspace", linspace},
      {"eye", eye},
  };
}

}  // namespace rt::converter::pt2
