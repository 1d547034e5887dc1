#include "converter/lower/ranges.h"

#include <algorithm>
#include <cmath>

#include "converter/error.h"
#include "converter/ir/evaluate.h"
#include "converter/lower/computed_sizes.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/intervals.h"

namespace rt::converter::lower {
namespace {

Size only_size(Value x) { return x.contents().value().front(); }

/// The length of a range that the data decides.
Size computed_count(Value start, Value end, Value step) {
  Value count = end;
  if (is_float(start.dtype())) {
    count = unary(UnaryFunction::Ceil, (end - start) / step);
  } else if (uniform_value(start) != 0 || uniform_value(step) != 1) {
    const auto wide = [](Value x) { return cast(x, DType::Int64); };
    count = 0 - floor_divide(wide(start) - wide(end), wide(step));
  }
  if (interval_of(count).min < 0) count = maximum(count, scalar_like(count, 0));
  return computed_lengths(count).value().front();
}

}  // namespace

Value arange(Value start, Value end, Value step) {
  for (Value* operand : {&start, &end, &step}) *operand = reshape(*operand, {});
  if (uniform_value(step) == 0) fail("the step of a range cannot be 0");
  Size count;
  const Value steps =
      is_float(start.dtype()) ? unary(UnaryFunction::Ceil, (end - start) / step) : Value();
  if (steps ? !steps.contents() : !start.contents() || !end.contents() || !step.contents()) {
    count = computed_count(start, end, step);
  } else if (steps) {
    count = max(only_size(steps), 0);
  } else if (const Size stride = only_size(step); stride.known()) {
    count = step_count(only_size(end) - only_size(start), stride.value());
  } else if (range_of(stride).min > 0) {
    count = max(ceil_div(only_size(end) - only_size(start), stride), 0);
  } else {
    count = computed_count(start, end, step);
  }
  return cast(iota(start.graph(), count), start.dtype()) * step + start;
}

Size step_count(Size distance, int64_t step) {
  return max(step > 0 ? ceil_div(distance, step) : ceil_div(0 - distance, 0 - Size(step)), 0);
}

int64_t step_count(double start, double end, double step) {
  if (step == 0) fail("the step of a range cannot be 0");
  const double count = std::ceil((end - start) / step);
  if (!(count <= INT32_MAX)) fail("its bounds and step give {} elements", count);
  return static_cast<int64_t>(std::max(count, 0.0));
}

Value progression(Graph& graph, double start, double step, int64_t count, DType dtype) {
  Constant numbers(DType::Float64, {count});
  for (double i = 0; double& number : numbers.as<double>()) number = start + step * i++;
  return graph.constant(converted(numbers, dtype));
}

}  // namespace rt::converter::lower
