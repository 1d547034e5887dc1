#include "converter/lower/indexing.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/frontends/stablehlo/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/scatter.h"
#include "converter/lower/shapes.h"

namespace rt::converter::stablehlo {
namespace {

bool has(const Axes& axes, int axis) { return std::ranges::count(axes, axis) > 0; }

Value number(Value beside, Size size) { return size_scalar(beside.graph(), size); }

/// The nearest start from which a window of `count` lies within an axis of this size.
Value clamped(Value start, Size count, Size size) {
  return lower::clip(cast(start, DType::Int64), number(start, 0), number(start, size - count));
}

/// Where the windows of a gather or scatter start.
struct Starts {
  /// There is one window for each position in this shape.
  Sizes batch;
  /// For each axis of the operand, int64 that broadcasts to `batch`. Absent where all start at 0.
  std::vector<Value> along;
  /// The axes of the operand that follow an axis of the batch.
  Axes batching;
};

Starts read_starts(const Call& call, Value indices, int rank, Call::Keys map, Call::Keys own,
                   Call::Keys theirs) {
  const int vector_axis =
      Call::checked_axes({call.integer({"index_vector_dim"}, 0)}, indices.rank() + 1)[0];
  const Axes partners = call.axes(theirs, indices.rank());
  if (vector_axis == indices.rank()) indices = unsqueeze(indices, -1);
  indices = move_axis(cast(indices, DType::Int64), vector_axis, -1);

  Starts starts = {Sizes(indices.shape().begin(), indices.shape().end() - 1),
                   std::vector<Value>(rank), call.axes(own, rank)};
  const Axes indexed = call.axes(map, rank);
  if (indices.size(-1) != std::ssize(indexed) || partners.size() != starts.batching.size() ||
      has(partners, vector_axis)) {
    fail("its dimension numbers do not fit the indices");
  }
  for (int i = 0; i < std::ssize(indexed); ++i) {
    starts.along[indexed[i]] = lower::slice_at(indices, -1, i);
  }
  for (size_t i = 0; i < partners.size(); ++i) {
    const int axis = partners[i] - (partners[i] > vector_axis ? 1 : 0);
    starts.along[starts.batching[i]] =
        lower::positions(call.graph(), starts.batch[axis], axis, indices.rank() - 1);
  }
  return starts;
}

/// The vector, if these positions are constant and vary along no other axis of the batch.
Value varying_along(Value positions, const Sizes& batch, int axis) {
  if (positions.constant() == nullptr || positions.shape() != batch) return {};
  Value line = positions;
  for (const int other : other_axes({axis}, line.rank())) line = slice(line, other, 0, 1);
  const bool same = uniform_value(lower::equal(line, positions)) == 1;
  return same ? reshape(line, {batch[axis]}) : Value();
}

/// Gathers a grid of single elements one axis at a time, as a resize does. Absent if it is no grid.
Value gather_grid(Value x, const Axes& moved, const Starts& starts) {
  if (moved.size() < 2 || moved.size() != starts.batch.rank() ||
      moved.back() - moved.front() >= std::ssize(moved)) {
    return {};
  }
  for (int i = 0; i < std::ssize(moved); ++i) {
    const Value line = varying_along(starts.along[moved[i]], starts.batch, i);
    if (!line) return {};
    x = gather(x, line, moved[i]);
  }
  return x;
}

/// Replaces the `moved` axes, at the place of the first, by the batch and their `windowed` ones.
Value gather_windows(Value x, const Axes& moved, const Axes& windowed, const Starts& starts,
                     const std::vector<Size>& window) {
  if (const Value grid = windowed.empty() ? gather_grid(x, moved, starts) : Value()) return grid;
  Sizes picked = starts.batch;
  for (const int axis : windowed) picked.push_back(window[axis]);
  const int rank = static_cast<int>(picked.rank());
  int next = static_cast<int>(starts.batch.rank());
  Value rows;
  for (const int axis : moved) {
    Value own = lower::along_axis(starts.along[axis], 0, rank);
    if (has(windowed, axis)) own = own + lower::positions(x.graph(), window[axis], next++, rank);
    rows = rows ? rows * number(x, x.size(axis)) + own : own;
  }
  const int first = moved.empty() ? 0 : moved[0];
  Axes order = other_axes(moved, x.rank());
  const Sizes rest = sizes_along(x.shape(), order);
  std::vector<Size> merged(rest.begin(), rest.end());
  merged.insert(merged.begin() + first, sizes_along(x.shape(), moved).elements());
  order.insert(order.begin() + first, moved.begin(), moved.end());
  return gather(reshape(transpose(x, order), shape_from(merged)),
                expand(rows ? rows : number(x, 0), picked), first);
}

Tensor gather_slices(const Call& call, const std::vector<Size>& window) {
  Value x = call.input(0);
  const int rank = x.rank();
  if (std::ssize(window) != rank) fail("it needs a size for each axis of {}", to_string(x.shape()));
  Starts starts = read_starts(call, call.input(1), rank, {"start_index_map"},
                              {"operand_batching_dims"}, {"start_indices_batching_dims"});
  const Axes kept =
      other_axes(joined(call.axes({"collapsed_slice_dims"}, rank), starts.batching), rank);
  Axes moved;
  Axes windowed;
  for (int axis = 0; axis < rank; ++axis) {
    Value& start = starts.along[axis];
    if (has(kept, axis) && (!start || window[axis] == x.size(axis))) {
      x = slice(x, axis, 0, window[axis]);
      continue;
    }
    start = start ? clamped(start, has(kept, axis) ? window[axis] : 1, x.size(axis)) : number(x, 0);
    moved.push_back(axis);
    if (has(kept, axis)) windowed.push_back(axis);
  }
  const Value y = gather_windows(x, moved, windowed, starts, window);

  // Where each axis of y goes in the result.
  const Axes offsets = call.axes({"offset_dims"}, y.rank());
  if (offsets.size() != kept.size()) fail("offset_dims does not fit the slices");
  Axes places;
  Axes gathered = other_axes(offsets, y.rank());
  for (size_t i = 0; i < kept.size(); ++i) {
    (has(moved, kept[i]) ? gathered : places).push_back(offsets[i]);
  }
  places.insert(places.begin() + (moved.empty() ? 0 : moved[0]), gathered.begin(), gathered.end());
  return transpose(y, inverse(places));
}

/// Writes `updates` [windows, window...] into x. A window that is not wholly inside is dropped.
template <class Write>
Value write_windows(Value x, const std::vector<Value>& starts, Value updates, Write write) {
  // Trailing axes that every window covers whole are written as rows.
  int depth = x.rank();
  while (depth > 0 && !starts[depth - 1] && updates.size(depth) == x.size(depth - 1)) --depth;
  Value rows = number(x, 0);
  Value inside = scalar(x.graph(), 1, DType::Bool);
  for (int axis = 0; axis < depth; ++axis) {
    const Size count = updates.size(axis + 1);
    rows = rows * number(x, x.size(axis)) + lower::positions(x.graph(), count, axis + 1, depth + 1);
    if (!starts[axis]) continue;
    const Value start = lower::along_axis(starts[axis], 0, depth + 1);
    rows = rows + start;
    inside = binary(BinaryFunction::And, inside,
                    lower::equal(start, clamped(start, count, x.size(axis))));
  }
  Value table = lower::flatten_at(x, depth);
  const Size length = table.size(0);
  if (uniform_value(inside) != 1) {
    table = pad(table, {0, 0}, {1, 0}, scalar_like(x, 0));
    rows = select(inside, rows, number(x, length));
  }
  rows = expand(rows, Sizes(updates.shape().begin(), updates.shape().begin() + depth + 1));
  table = write(table, lower::flatten(rows), lower::flatten_at(updates, depth + 1));
  return reshape(slice(table, 0, 0, length), x.shape());
}

bool replaces(const Region& region) {
  const std::vector<Operation>& body = region.operations;
  return region.arguments.size() == 2 && body.size() == 1 && body[0].operands.size() == 1 &&
         body[0].operands[0].text == region.arguments[1].name;
}

Tensor scatter(const Call& call) {
  if (call.operands.size() != 3) fail("it can write to just one tensor; scatter each by itself");
  const Value x = call.input(0);
  Value updates = call.input(2);
  Starts starts = read_starts(call, call.input(1), x.rank(), {"scatter_dims_to_operand_dims"},
                              {"input_batching_dims"}, {"scatter_indices_batching_dims"});
  const Axes own = call.axes({"update_window_dims"}, updates.rank());
  const Axes kept =
      other_axes(joined(call.axes({"inserted_window_dims"}, x.rank()), starts.batching), x.rank());
  if (own.size() != kept.size()) fail("update_window_dims does not fit the operand");
  std::vector<Size> shape(x.rank() + 1, 1);
  shape[0] = starts.batch.elements();
  for (size_t i = 0; i < kept.size(); ++i) shape[kept[i] + 1] = updates.size(own[i]);
  updates =
      reshape(transpose(updates, joined(other_axes(own, updates.rank()), own)), shape_from(shape));
  for (Value& start : starts.along) {
    if (start) start = reshape(expand(start, starts.batch), {shape[0]});
  }

  const lower::Combine combine = simple_combiner(call.region(), x.dtype());
  return write_windows(x, starts.along, updates, [&](Value table, Value rows, Value values) {
    if (combine || replaces(call.region())) return lower::index_put(table, {rows}, values, combine);
    if (call.integer({"unique_indices"}, 0) == 0 && shape[0] != 1) {
      fail("where indices may repeat it can only set, add, multiply, or take a minimum or maximum");
    }
    const Tensors combined = call.run({gather(table, rows, 0), values});
    if (combined.size() != 1) fail("its region must give one result");
    return lower::index_put(table, {rows}, combined[0].whole());
  });
}

Tensor dynamic_slice(const Call& call) {
  Value x = call.input(0);
  const Integers counts = call.integers({"sizes", "slice_sizes"}, x.rank(), 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.size(axis) == counts[axis]) continue;
    const Value start = clamped(reshape(call.input(axis + 1), {}), counts[axis], x.size(axis));
    x = start.contents() ? slice(x, axis, start.contents()->front(), counts[axis])
                         : gather(x, iota(call.graph(), counts[axis]) + start, axis);
  }
  return x;
}

Tensor dynamic_update_slice(const Call& call) {
  const Value x = call.input(0);
  std::vector<Value> starts(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) starts[axis] = call.input(axis + 2);
  return lower::update_slice(x, call.input(1), starts);
}

}  // namespace

Operators indexing_operators() {
  return {
      {"gather",
       [](const Call& c) {
         const Integers window = c.integers({"slice_sizes"});
         return gather_slices(c, {window.begin(), window.end()});
       },
       Inert{"indices_are_sorted"}},
      {"dynamic_gather", [](const Call& c) { return gather_slices(c, c.sizes(2)); },
       Inert{"indices_are_sorted"}},
      {"scatter", scatter, Inert{"indices_are_sorted unique_indices"}},
      {"dynamic_slice", dynamic_slice},
      {"dynamic_update_slice", dynamic_update_slice},
  };
}

}  // namespace rt::converter::stablehlo
