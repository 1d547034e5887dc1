// A sequence is a list of values that the converter holds. Where only a run knows its length or a
// position in it, it is one tensor, and its elements must have one shape.
#include <utility>

#include "converter/frontends/onnx/objects.h"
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

/// The same for the stack of a sequence, whose slices check it when the model runs.
Size position(const Call& call, size_t index, Value stack, Size last) {
  if (!call.optional_input(index)) return last;
  const Size given = call.size(index, "position");
  return given + is_less(given, 0) * stack.size(0);
}

/// Whether the sequence and the position in it are both known at conversion.
bool is_listed(const Call& call, size_t index) {
  const Value given = call.optional_input(index);
  const Size length = length_of(call.sequence(0));
  return length.known() && length.value() <= kMaxParts && (!given || given.constant() != nullptr);
}

Value at(const Call& call) {
  const Object sequence = call.sequence(0);
  if (sequence.stacked || !is_listed(call, 1)) {
    return gather(stack_of(sequence), reshape(call.input(1), {}), 0);
  }
  const Values& values = *sequence.sequence;
  return values[position(call, 1, std::ssize(values), std::ssize(values) - 1)];
}

/// Puts `parts` in the place of `count` elements.
Objects spliced(Value stack, Size place, Size count, Values parts) {
  parts.insert(parts.begin(), slice(stack, 0, 0, place));
  parts.push_back(slice(stack, 0, place + count, stack.size(0) - place - count));
  return {{.stacked = concat(parts, 0)}};
}

Objects insert(const Call& call) {
  const Value x = call.input(1);
  if (!is_listed(call, 2)) {
    const Value stack = stack_of(call.sequence(0));
    require_alike(element_of(stack), x.type());
    return spliced(stack, position(call, 2, stack, stack.size(0)), 0, {unsqueeze(x, 0)});
  }
  Values values = list_of(call.sequence(0));
  values.insert(values.begin() + position(call, 2, std::ssize(values), std::ssize(values)), x);
  return holding(std::move(values));
}

Objects erase(const Call& call) {
  if (!is_listed(call, 1)) {
    const Value stack = stack_of(call.sequence(0));
    return spliced(stack, position(call, 1, stack, stack.size(0) - 1), 1, {});
  }
  Values values = list_of(call.sequence(0));
  values.erase(values.begin() + position(call, 1, std::ssize(values), std::ssize(values) - 1));
  return holding(std::move(values));
}

Value join(const Call& call) {
  const Object sequence = call.sequence(0);
  const int64_t axis = call.integer("axis");
  const bool stacks = call.flag("new_axis");
  if (sequence.sequence) {
    return stacks ? lower::stack(*sequence.sequence, axis) : concat(*sequence.sequence, axis);
  }
  if (stacks) return move_axis(sequence.stacked, 0, axis);
  Sizes shape = element_of(sequence.stacked).shape;
  const int joined = normalize_axis(axis, sequence.stacked.rank() - 1);
  shape[joined] = shape[joined] * length_of(sequence);
  return reshape(move_axis(sequence.stacked, 0, joined), shape);
}

Objects split(const Call& call) {
  const Value x = call.input(0);
  const int64_t axis = call.integer("axis", 0);
  const Value given = call.optional_input(1);
  if (given && given.rank() > 0) return holding(lower::split(x, axis, call.sizes(1, "split")));

  const Size step = given ? call.sizes(1, "split").front() : 1;
  if (range_of(step).max < 1) fail("its 'split' must be positive, not {}", to_string(step));
  // ONNX Runtime heeds `keepdims` beside a `split` of 1, and PyTorch's unbind relies on that.
  const bool squeezes = step == 1 && !call.flag("keepdims", true);
  const Size count = ceil_div(x.size(axis), step);
  if (!count.known() || count.value() > kMaxParts) {
    if (count * step != x.size(axis)) {
      fail("the last of its {} parts may be shorter; fix their number with --dim NAME=N",
           to_string(count));
    }
    const int along = normalize_axis(axis, x.rank());
    std::vector<Size> shape(x.shape().begin(), x.shape().end());
    shape[along] = count;
    if (!squeezes) shape.insert(shape.begin() + along + 1, step);
    return {{.stacked = move_axis(reshape(x, shape_from(shape)), along, 0)}};
  }
  Values parts;
  for (int64_t i = 0; i < count.value(); ++i) {
    const Value part = slice(x, axis, i * step, min(step, x.size(axis) - i * step));
    parts.push_back(squeezes ? squeeze(part, axis) : part);
  }
  return holding(std::move(parts));
}

Value has_element(const Call& call) { return presence_of(call.graph(), call.object(0)); }

Objects get_element(const Call& call) {
  Object given = call.object(0);
  if (given.empty()) fail("the optional is empty");
  if (const Value flag = std::exchange(given.present, {}); flag && !given.sequence) {
    // A run that finds it empty fails at this index.
    Value& element = given.tensor ? given.tensor : given.stacked;
    element = gather(unsqueeze(element, 0), 1 - cast(flag, DType::Int64), 0);
  }
  return {given};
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
       [](const Call& c) { return size_scalar(c.graph(), length_of(c.sequence(0))); }},
      {"SplitToSequence", split, Inert{"keepdims"}},
  };
}

}  // namespace rt::converter::onnx
