#include "converter/lower/indexing.h"

#include <algorithm>
#include <numeric>

#include "converter/error.h"
#include "converter/ir/data_dimensions.h"
#include "converter/lower/computed_sizes.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/ranges.h"
#include "converter/lower/reductions.h"
#include "converter/lower/scatter.h"
#include "converter/lower/shapes.h"
#include "converter/lower/trip_index.h"

namespace rt::converter::lower {
namespace {

/// No axis is longer than this, and open ends would overflow the arithmetic.
constexpr int64_t kFar = INT32_MAX;

/// As int64, with the negative ones counted from the end.
Value from_start(Value indices, Size size) {
  indices = cast(indices, DType::Int64);
  return select(less(indices, scalar_like(indices, 0)),
                indices + size_scalar(indices.graph(), size), indices);
}

/// Where each element of a padded axis comes from.
Value pad_sources(Graph& graph, Size size, Size before, Size after, PadMode mode) {
  const auto number = [&](Size n) { return size_scalar(graph, n); };
  const Value position = iota(graph, before + size + after) - number(before);
  if (mode == PadMode::Edge) return clip(position, number(0), number(size - 1));
  if (mode == PadMode::Wrap) return floor_mod(position, number(size));
  const Value period = number(max(2 * (size - 1), 1));
  const Value phase = binary(BinaryFunction::Rem, abs(position), period);
  return minimum(phase, period - phase);
}

}  // namespace

Value checked_positions(Value indices, Size size) {
  return gather(iota(indices.graph(), size), indices, 0);
}

Value slice_between(Value x, int64_t axis, Size start, Size end, int64_t step) {
  if (step == 0) fail("the step of a slice cannot be 0");
  // A trip that reads x[i:i+1] counts on one entry, and a run fails if there is none.
  if (step == 1 && follows_trip_index(x.graph(), start) && range_of(start).min >= 0 &&
      end == start + 1) {
    return gather(x, size_vector(x.graph(), {start}), axis);
  }
  step = std::clamp(step, -kFar, kFar);
  start = slice_position(start, x.size(axis), step);
  Size count = step_count(slice_position(end, x.size(axis), step) - start, step);
  if (is_computed(start) || is_computed(end)) {
    count = own_length(x.graph(), count, ceil_div(x.size(axis), std::abs(step)));
  }
  return slice_from(x, axis, start, count, static_cast<int>(step));
}

Value slice_from(Value x, int64_t axis, Size start, Size count, int step) {
  if (!is_computed(start)) return slice(x, axis, start, count, step);
  const Value places = iota(x.graph(), count) * step + size_scalar(x.graph(), start);
  // Gather would count a negative one from the end, but refuses one past the end.
  return gather(x, select(less(places, scalar_like(places, 0)), scalar_like(places, kFar), places),
                axis);
}

Size slice_position(Size position, Size size, int64_t step) {
  const int first = step > 0 ? 0 : -1;
  position = min(max(position, -kFar - 1), kFar);
  return choose(is_less(position, 0), max(position + size, first), min(position, size + first));
}

Value flip(Value x, int64_t axis) { return slice(x, axis, x.size(axis) - 1, x.size(axis), -1); }

Value flip_axes(Value x, const Axes& axes) {
  for (const int axis : axes) x = flip(x, axis);
  return x;
}

std::vector<Value> split(Value x, int64_t axis, const std::vector<Size>& sizes) {
  const Size total = std::accumulate(sizes.begin(), sizes.end(), Size(0));
  if (!may_equal(total, x.size(axis))) {
    fail("parts that add up to {} do not split an axis of size {}", to_string(total),
         to_string(x.size(axis)));
  }
  std::vector<Value> parts;
  Size start = 0;
  for (const Size size : sizes) {
    parts.push_back(slice_from(x, axis, start, size));
    start = start + size;
  }
  return parts;
}

Value repeated_positions(Value counts, Size total) {
  Graph& graph = counts.graph();
  const Value ends = scan(cast(counts, DType::Int64), 0, {});
  const Value steps = index_put(expand(size_scalar(graph, 0), {total + 1}), {ends},
                                size_scalar(graph, 1), BinaryFunction::Add);
  return scan(slice(steps, 0, 0, total), 0, {});
}

Value positions(Graph& graph, Size count, int axis, int rank) {
  return along_axis(iota(graph, count), axis, rank);
}

Value pad_or_crop(Value x, std::vector<Size> before, std::vector<Size> after, PadMode mode,
                  Value value) {
  if (std::ssize(before) != x.rank() || std::ssize(after) != x.rank()) {
    fail("padding for {} axes does not fit {}", before.size(), to_string(x.shape()));
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size start = max(0 - before[axis], 0);
    x = slice(x, axis, start, x.size(axis) - start + min(after[axis], 0));
    before[axis] = max(before[axis], 0);
    after[axis] = max(after[axis], 0);
  }
  if (mode == PadMode::Constant) return pad(x, before, after, value ? value : scalar_like(x, 0));
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    if (x.size(axis) == 0) fail("an empty axis can be padded only with a constant");
    x = gather(x, pad_sources(x.graph(), x.size(axis), before[axis], after[axis], mode), axis);
  }
  return x;
}

Value pad_then_crop(Value x, const std::vector<Size>& before, const std::vector<Size>& after,
                    PadMode mode, Value value) {
  for (const Arithmetic keep : {Arithmetic::Max, Arithmetic::Min}) {
    const auto part = [&](std::vector<Size> counts) {
      for (Size& count : counts) count = apply(keep, count, 0);
      return counts;
    };
    x = pad_or_crop(x, part(before), part(after), mode, value);
  }
  return x;
}

Value gather_elements(Value x, Value indices, int64_t axis) {
  const int chosen = normalize_axis(axis, x.rank());
  bool fits = indices.rank() == x.rank();
  for (int i = 0; fits && i < x.rank(); ++i) {
    fits = i == chosen || may_be_at_most(indices.size(i), x.size(i));
  }
  if (!fits) fail("indices {} do not fit {}", to_string(indices.shape()), to_string(x.shape()));

  Graph& graph = x.graph();
  const auto stride = [&](int i) {
    return size_scalar(graph, x.shape().elements(i + 1, x.rank()));
  };
  Value offsets = size_scalar(graph, 0);
  for (int i = 0; i < x.rank(); ++i) {
    if (i != chosen) offsets = offsets + positions(graph, indices.size(i), i, x.rank()) * stride(i);
  }
  offsets = offsets + checked_positions(indices, x.size(chosen)) * stride(chosen);
  return gather(flatten(x), offsets, 0);
}

Value gather_nd(Value x, Value indices, int batch_axes) {
  const Size depth = indices.size(-1);
  if (!depth.known() || depth == 0 || batch_axes < 0 || batch_axes >= indices.rank() ||
      batch_axes + depth.value() > x.rank()) {
    fail("indices {} do not fit {}", to_string(indices.shape()), to_string(x.shape()));
  }
  Graph& graph = x.graph();
  const int indexed = batch_axes + static_cast<int>(depth.value());
  Value rows = size_scalar(graph, 0);
  for (int axis = 0; axis < indexed; ++axis) {
    const Value own =
        axis < batch_axes
            ? positions(graph, x.size(axis), axis, indices.rank() - 1)
            : checked_positions(slice_at(indices, -1, axis - batch_axes), x.size(axis));
    rows = rows * size_scalar(graph, x.size(axis)) + own;
  }
  Sizes shape = {x.shape().elements(0, indexed)};
  for (int axis = indexed; axis < x.rank(); ++axis) shape.push_back(x.size(axis));
  return gather(reshape(x, shape), rows, 0);
}

Value one_hot(Value indices, Size depth, int64_t axis) {
  const int rank = indices.rank() + 1;
  return equal(unsqueeze(from_start(indices, depth), axis),
               positions(indices.graph(), depth, normalize_axis(axis, rank), rank));
}

Value diagonal_numbers(Graph& graph, Size rows, Size columns) {
  return iota(graph, columns) - positions(graph, rows, 0, 2);
}

Value triangle(Value x, Value diagonal, bool upper) {
  const Value numbers = diagonal_numbers(x.graph(), x.size(-2), x.size(-1));
  const Value limit = cast(reshape(diagonal, {}), DType::Int64);
  return select(upper ? less_equal(limit, numbers) : less_equal(numbers, limit), x,
                scalar_like(x, 0));
}

}  // namespace rt::converter::lower
