// A sequence is a list of values that the converter holds, so its length must be known.
#include "converter/frontends/onnx/operators.h"
#include "converter/lower/indexing.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

constexpr int64_t kMaxParts = 1 << 16;

Objects holding(Values values) { return {sequence_of(std::move(values))}; }

/// From 0 to `last`, which is also the default.
int64_t position(const Call& call, size_t index, int64_t length, int64_t last) {
  const int64_t given = call.optional_input(index) ? call.number(index, "position") : last;
  const int64_t place = given < 0 ? given + length : given;
  if (place < 0 || place > last) fail("position {} is outside a sequence of {}", given, length);
  return place;
}

Value at(const Call& call) {
  const Values& values = call.sequence(0);
  return values[position(call, 1, std::ssize(values), std::ssize(values) - 1)];
}

Objects insert(const Call& call) {
  Values values = call.sequence(0);
  values.insert(values.begin() + position(call, 2, std::ssize(values), std::ssize(values)),
                call.input(1));
  return holding(std::move(values));
}

Objects erase(const Call& call) {
  Values values = call.sequence(0);
  values.erase(values.begin() + position(call, 1, std::ssize(values), std::ssize(values) - 1));
  return holding(std::move(values));
}

Value join(const Call& call) {
  const int64_t axis = call.integer("axis");
  return call.flag("new_axis") ? lower::stack(call.sequence(0), axis)
                               : concat(call.sequence(0), axis);
}

Objects split(const Call& call) {
  const Value x = call.input(0);
  const int64_t axis = call.integer("axis", 0);
  const Value given = call.optional_input(1);
  if (given && given.rank() > 0) return holding(lower::split(x, axis, call.sizes(1, "split")));

  const Size step = given ? call.sizes(1, "split").front() : 1;
  if (range_of(step).max < 1) fail("its 'split' must be positive, not {}", to_string(step));
  const Size count = ceil_div(x.size(axis), step);
  if (!count.known() || count.value() > kMaxParts) {
    fail("it gives {} parts, but needs a fixed number up to {}; use --dim NAME=N", to_string(count),
         kMaxParts);
  }
  Values parts;
  for (int64_t i = 0; i < count.value(); ++i) {
    const Value part = slice(x, axis, i * step, min(step, x.size(axis) - i * step));
    parts.push_back(given || call.flag("keepdims", true) ? part : squeeze(part, axis));
  }
  return holding(std::move(parts));
}

bool is_present(const Object& object) { return object.tensor || object.sequence; }

Value has_element(const Call& call) {
  return scalar(call.graph(), is_present(call.object(0)) ? 1 : 0, DType::Bool);
}

Objects get_element(const Call& call) {
  if (!is_present(call.object(0))) fail("the optional is empty");
  return {call.object(0)};
}

}  // namespace

Operators sequence_operators() {
  return {
      {"ConcatFromSequence", join},
      {"Optional", +[](const Call& call) { return Objects{call.object(0)}; }, Inert{"type"}},
      {"OptionalGetElement", get_element},
      {"OptionalHasElement", has_element},
      {"SequenceAt", at},
      {"SequenceConstruct", [](const Call& call) { return holding(call.inputs()); }},
      {"SequenceEmpty", +[](const Call& /*call*/) { return holding({}); }, Inert{"dtype"}},
      {"SequenceErase", erase},
      {"SequenceInsert", insert},
      {"SequenceLength",
       [](const Call& c) { return size_scalar(c.graph(), std::ssize(c.sequence(0))); }},
      {"SplitToSequence", split, Inert{"keepdims"}},
  };
}

}  // namespace rt::converter::onnx
