#include "converter/lower/indexing.h"
#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/parameters.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/ranges.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

Value center_crop_pad(const Call& call) {
  const Value x = call.input(0);
  const Axes axes = call.has(2, "axes") ? call.axes(2, x.rank()) : lower::axes_between(0, x.rank());
  const std::vector<Size> sizes = call.sizes(1, "shape");
  if (sizes.size() != axes.size()) fail("it has {} sizes for {} axes", sizes.size(), axes.size());
  std::vector<Size> before(x.rank());
  std::vector<Size> after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Size growth = sizes[i] - x.size(axes[i]);
    before[axes[i]] = max(growth, 0) / 2 - max(0 - growth, 0) / 2;
    after[axes[i]] = growth - before[axes[i]];
  }
  return lower::pad_or_crop(x, before, after, lower::PadMode::Constant);
}

Value reverse_sequence(const Call& call) {
  const Value x = call.input(0);
  const int time = normalize_axis(call.integer("time_axis", 0), x.rank());
  const int batch = normalize_axis(call.integer("batch_axis", 1), x.rank());
  if (time + batch != 1) fail("its axes of time and batch must be the first two");
  const Value lengths = lower::along_axis(cast(call.input(1), DType::Int64), batch, 2);
  const Value steps = lower::positions(call.graph(), x.size(time), time, 2);
  const Value sources = select(lower::less(steps, lengths), lengths - 1 - steps, steps);
  return move_axis(
      lower::gather_nd(move_axis(x, batch, 0), unsqueeze(move_axis(sources, batch, 0), -1), 1), 0,
      batch);
}

Value eye_like(const Call& call) {
  const Value x = call.input(0);
  if (x.rank() != 2) fail("needs a matrix, not {}", to_string(x.shape()));
  const Value ones = lower::equal(lower::diagonal_numbers(call.graph(), x.size(0), x.size(1)),
                                  size_scalar(call.graph(), call.integer("k", 0)));
  return cast(ones, call.attribute("dtype") != nullptr ? call.dtype("dtype") : x.dtype());
}

Value gather_nd(const Call& call) {
  const Value x = call.input(0);
  return lower::gather_nd(x, call.input(1),
                          normalize_axis(call.integer("batch_dims", 0), x.rank()));
}

Value one_hot(const Call& call) {
  const Value values = reshape(call.input(2), {2});
  return select(lower::one_hot(call.input(0), call.size(1, "depth"), call.integer("axis", -1)),
                slice(values, 0, 1, 1), slice(values, 0, 0, 1));
}

Value pad_axes(const Call& call) {
  const Value x = call.input(0);
  const Axes axes = call.has(3, "axes") ? call.axes(3, x.rank()) : lower::axes_between(0, x.rank());
  const std::vector<Size> pads = call.sizes(1, "pads");
  if (pads.size() != 2 * axes.size()) {
    fail("its 'pads' has {} numbers, but {} axes need two each", pads.size(), axes.size());
  }
  std::vector<Size> before(x.rank());
  std::vector<Size> after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    before[axes[i]] = pads[i];
    after[axes[i]] = pads[axes.size() + i];
  }
  const auto mode =
      static_cast<lower::PadMode>(call.choice("mode", {"constant", "edge", "reflect", "wrap"}));
  const Value value = call.optional_input(2);
  const bool given = value && value.shape().elements() != 0;
  return lower::pad_or_crop(x, before, after, mode,
                            given ? value : scalar_like(x, call.real("value", 0)));
}

Value range(const Call& call) {
  const std::optional<double> start = call.exact_number(0);
  const std::optional<double> end = call.exact_number(1);
  const std::optional<double> step = call.exact_number(2);
  if (!is_float(call.input(0).dtype()) || !start || !end || !step) {
    return lower::arange(call.input(0), call.input(1), call.input(2));
  }
  return lower::progression(call.graph(), *start, *step, lower::step_count(*start, *end, *step),
                            DType::Float32);
}

std::vector<Size> positions(const Call& call, size_t index, std::string_view name) {
  const Value given = call.optional_input(index);
  return given ? known_positions(given, fmt::format("its '{}'", name)) : call.sizes(index, name);
}

Value slice_axes(const Call& call) {
  Value x = call.input(0);
  const std::vector<Size> starts = positions(call, 1, "starts");
  const std::vector<Size> ends = positions(call, 2, "ends");
  const size_t count = starts.size();
  const Axes axes = call.has(3, "axes") ? call.axes(3, x.rank())
                                        : lower::axes_between(0, static_cast<int>(count));
  const Integers steps = call.has(4, "steps") ? call.numbers(4, "steps") : Integers(count, 1);
  if (ends.size() != count || axes.size() != count || steps.size() != count) {
    fail("its starts, ends, axes and steps differ in length");
  }
  for (size_t i = 0; i < count; ++i) {
    // Unlike in Python, a backward slice that starts before the first element takes that element.
    const Size start = steps[i] < 0 ? max(starts[i], 0 - x.size(axes[i])) : starts[i];
    x = lower::slice_between(x, axes[i], start, ends[i], steps[i]);
  }
  return x;
}

Values split(const Call& call) {
  const Value x = call.input(0);
  const int64_t axis = call.integer("axis", 0);
  const auto count = static_cast<int64_t>(call.output_count());
  if (const int64_t stated = call.integer("num_outputs", count); stated != count) {
    fail("its 'num_outputs' is {}, but it has {} outputs", stated, count);
  }
  std::vector<Size> sizes = call.has(1, "split") ? call.sizes(1, "split") : std::vector<Size>();
  if (sizes.empty()) {
    const Size whole = x.size(axis);
    const Size part = ceil_div(whole, count);
    for (int64_t i = 0; i < count; ++i) sizes.push_back(min(part, max(whole - i * part, 0)));
  }
  if (std::ssize(sizes) != count) fail("it has {} sizes for {} outputs", sizes.size(), count);
  return lower::split(x, axis, sizes);
}

Value trilu(const Call& call) {
  const Value diagonal = call.optional_input(1);
  return lower::triangle(call.input(0), diagonal ? diagonal : size_scalar(call.graph(), 0),
                         call.flag("upper", true));
}

}  // namespace

Operators indexing_operators() {
  return {
      {"EyeLike", eye_like},
      {"Gather",
       [](const Call& c) { return gather(c.input(0), c.input(1), c.integer("axis", 0)); }},
      {"GatherElements",
       [](const Call& c) {
         return lower::gather_elements(c.input(0), c.input(1), c.integer("axis", 0));
       }},
      {"GatherND", gather_nd},
      {"OneHot", one_hot},
      {"Pad", pad_axes, 2},
      {"Range", range, Inert{"stash_type"}},
      {"Slice", slice_axes},
      {"Split", split},
      {"Trilu", trilu},
      {"CenterCropPad", center_crop_pad},
      {"ReverseSequence", reverse_sequence},
  };
}

}  // namespace rt::converter::onnx
