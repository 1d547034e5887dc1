#include "converter/lower/ranges.h"

#include <algorithm>
#include <cmath>

#include "converter/error.h"
#include "converter/ir/evaluate.h"

namespace rt::converter::lower {
namespace {

Size only_size(Value x) {
  if (!x.contents() || x.contents()->size() != 1) {
    fail(
        "its length depends on the data, but must be known at conversion; if it comes from an "
        "input of the model, give that a value with --fix INPUT=VALUE");
  }
  return x.contents()->front();
}

}  // namespace

Value arange(Value start, Value end, Value step) {
  for (Value* operand : {&start, &end, &step}) *operand = reshape(*operand, {});
  if (uniform_value(step) == 0) fail("the step of a range cannot be 0");
  Size count;
  if (is_float(start.dtype())) {
    count = max(only_size(unary(UnaryFunction::Ceil, (end - start) / step)), 0);
  } else if (const Size stride = only_size(step); stride.known()) {
    count = step_count(only_size(end) - only_size(start), stride.value());
  } else if (range_of(stride).min > 0) {
    count = max(ceil_div(only_size(end) - only_size(start), stride), 0);
  } else {
    fail("the step {} must be fixed or positive; bound it with --dim", to_string(stride));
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
