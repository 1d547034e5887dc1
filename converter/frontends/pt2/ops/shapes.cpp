// Operators that show a tensor in another shape, or a part of it.
#include <algorithm>
#include <utility>

#include "converter/frontends/parameters.h"
#include "converter/frontends/pt2/operators.h"
#include "converter/frontends/pt2/views.h"
#include "converter/lower/indexing.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

std::vector<Size> sizes_of(Value x) { return {x.shape().begin(), x.shape().end()}; }

Value view(const Call& call) {
  if (call.has("dtype")) fail("reading the bytes of a tensor as another type is not supported");
  return lower::reshape_inferring(call.self(), call.sizes(1));
}

Value flatten(const Call& call) {
  const Value x = with_rank(call.self(), 1);
  const int first = call.axis("start_dim");
  const int last = std::max(first, call.axis("end_dim", -1));
  std::vector<Size> shape = sizes_of(x);
  shape[first] = x.shape().elements(first, last + 1);
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return reshape(x, shape_from(shape));
}

Value unflatten(const Call& call) {
  const int axis = normalize_axis(call.integer("dim"), call.self().rank());
  const std::vector<Size> parts = call.sizes("sizes");
  std::vector<Size> shape = sizes_of(call.self());
  shape.insert(shape.erase(shape.begin() + axis), parts.begin(), parts.end());
  return lower::reshape_inferring(call.self(), shape);
}

/// The trace decides, since --dim may make a free axis 1 that PyTorch kept.
Value squeezed(const Call& call) {
  const Axes axes = call.axes("dim");
  const std::vector<DeclaredAxis>& traced = call.traced(0).axes;
  Value x = call.self();
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const bool named = !call.has("dim") || std::ranges::count(axes, axis) > 0;
    if (named && traced[axis].size == 1) x = squeeze(x, axis);
  }
  return x;
}

Value swapped(Value x, int64_t a, int64_t b) {
  if (x.rank() < 2) return x;
  Axes axes = lower::axes_between(0, x.rank());
  std::swap(axes[normalize_axis(a, x.rank())], axes[normalize_axis(b, x.rank())]);
  return transpose(x, axes);
}

Value moved(const Call& call) {
  const Axes from = call.axes(1);
  const Axes to = call.axes(2);
  if (from.size() != to.size()) fail("it needs one destination for each source");
  if (call.self().rank() == 0) return call.self();
  Axes axes(call.self().rank(), -1);
  for (size_t i = 0; i < from.size(); ++i) axes[to[i]] = from[i];
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (std::ranges::count(axes, axis) > 0) continue;
    if (const auto free = std::ranges::find(axes, -1); free != axes.end()) *free = axis;
  }
  return transpose(call.self(), axes);
}

Value expanded(const Call& call) {
  std::vector<Size> shape = call.sizes(1);
  const Value x = with_rank(call.self(), static_cast<int>(shape.size()));
  for (int i = 0; i < std::ssize(shape); ++i) {
    if (shape[i] == -1) shape[i] = x.size(i);
  }
  return expand(x, shape_from(shape));
}

Size position(const Call& call, const char* name, Size fallback) {
  if (!call.has(name)) return fallback;
  return known_positions(reshape(call.tensor(name), {}), name)[0];
}

Value sliced(const Call& call, Value x) {
  const int axis = call.axis("dim");
  const Size start = position(call, "start", 0);
  return lower::slice_between(x, axis, start, position(call, "end", x.size(axis)),
                              call.integer("step", 1));
}

Size from_start(Size index, Size size) { return choose(is_less(index, 0), index + size, index); }

Value selected(const Call& call, Value x) {
  const int axis = call.axis("dim");
  if (!call.tensor("index").contents()) return gather(x, call.tensor("index"), axis);
  return lower::slice_at(x, axis, from_start(call.size("index"), x.size(axis)));
}

template <Value (*kView)(const Call&, Value)>
Value scattered(const Call& call) {
  return write_through(
      call.self(), [&](Value x) { return kView(call, x); }, call.tensor("src"));
}

Value narrow(const Call& call) {
  const int axis = call.axis("dim");
  const Value x = call.self();
  const Size start = from_start(position(call, "start", 0), x.size(axis));
  return lower::slice_from(x, axis, start, call.size("length"));
}

/// The size that the trace saw of the axis `dim`.
int64_t traced_size(const Call& call) {
  return call.traced(0).sizes[normalize_axis(call.integer("dim", 0), call.self().rank())];
}

/// As many parts of this size as the trace saw, and a last one with the rest.
Values split_evenly(const Call& call, Size part, int64_t traced_part) {
  const int axis = call.axis("dim");
  if (traced_part < 1) fail("the parts must have a positive size");
  const int64_t others = std::max<int64_t>(traced_size(call) - 1, 0) / traced_part;
  if (others > 0 && std::cmp_greater_equal(others, call.result_count())) {
    fail("it gives {} parts, but the file names {}; export the model again", others + 1,
         call.result_count());
  }
  std::vector<Size> sizes(others, part);
  sizes.push_back(call.self().size(axis) - part * others);
  return lower::split(call.self(), axis, sizes);
}

Values split(const Call& call) {
  if (call.is_list(1)) return lower::split(call.self(), call.axis("dim"), call.sizes(1));
  return split_evenly(call, call.size(1), at_largest(call.size(1)));
}

Values chunk(const Call& call) {
  const int axis = call.axis("dim");
  const int64_t count = call.integer("chunks");
  return split_evenly(call, ceil_div(call.self().size(axis), count),
                      ceil_div(traced_size(call), count).value());
}

Values unbind(const Call& call) {
  const int axis = call.axis("dim");
  Values parts = split_evenly(call, 1, 1);
  for (Value& part : parts) part = squeeze(part, axis);
  return parts;
}

Value unfold(const Call& call) {
  const Value x = call.self();
  const int axis = call.axis(1);
  const Size count = (x.size(axis) - call.size(2)) / call.size(3) + 1;
  const Value places =
      unsqueeze(iota(x.graph(), count), 1) * call.tensor(3) + iota(x.graph(), call.size(2));
  return move_axis(gather(x, places, axis), axis + 1, -1);
}

Value diagonal(const Call& call) {
  const int first = call.axis("dim1", 0);
  const int second = call.axis("dim2", 1);
  const int64_t offset = call.integer("offset", 0);
  const Value x =
      move_axis(move_axis(call.self(), first, -1), second - (second > first ? 1 : 0), -1);
  const Size row = max(Size(0) - offset, 0);
  const Size column = max(offset, 0);
  const Size count = max(min(x.size(-2) - row, x.size(-1) - column), 0);
  Sizes flat(x.shape().begin(), x.shape().end() - 2);
  flat.push_back(x.size(-2) * x.size(-1));
  const Value places = iota(x.graph(), count) * size_scalar(x.graph(), x.size(-1) + 1) +
                       size_scalar(x.graph(), row * x.size(-1) + column);
  return gather(reshape(x, flat), places, -1);
}

Value as_strided(const Call& call) {
  const Traced& traced = call.traced(0);
  Axes order = lower::axes_between(0, call.self().rank());
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return traced.strides[axis]; });
  Size dense = 1;
  for (size_t i = order.size(); i-- > 0;) {
    if (traced.sizes[order[i]] != 1 && dense != traced.strides[order[i]]) {
      fail("its operand must be dense; call contiguous() on it and export again");
    }
    dense = dense * traced.sizes[order[i]];
  }
  const std::vector<Size> sizes = call.sizes("size");
  const Values strides = call.tensors("stride");
  if (sizes.size() != strides.size()) fail("it needs one stride for each size");
  const int rank = static_cast<int>(sizes.size());
  Value places =
      size_scalar(call.graph(), call.size("storage_offset", traced.offset) - traced.offset);
  for (int i = 0; i < rank; ++i) {
    places = places + lower::positions(call.graph(), sizes[i], i, rank) * strides[i];
  }
  return gather(lower::flatten(transpose(call.self(), order)), places, 0);
}

}  // namespace

Operators shape_operators() {
  using C = const Call&;
  using enum Sharing;
  return {
      {"view _unsafe_view", view, Always},
      {"view_copy", view},
      {"reshape", view, IfPossible},
      {"view_as reshape_as", +[](C c) { return reshape(c.self(), c.tensor(1).shape()); },
       IfPossible},
      {"flatten ravel", flatten, IfPossible},
      {"unflatten", unflatten, Always},
      {"squeeze", squeezed, Always},
      {"unsqueeze", +[](C c) { return unsqueeze(c.self(), c.integer(1)); }, Always},
      {"permute", +[](C c) { return transpose(c.self(), c.axes(1)); }, Always},
      {"transpose swapaxes swapdims",
       +[](C c) { return swapped(c.self(), c.integer(1), c.integer(2)); }, Always},
      {"t mT", +[](C c) { return swapped(c.self(), -2, -1); }, Always},
      {"numpy_T", +[](C c) { return lower::reverse_axes(c.self()); }, Always},
      {"movedim moveaxis", moved, Always},
      {"expand broadcast_to", expanded, Always, Inert{"implicit"}},
      {"expand_as", +[](C c) { return expand(c.self(), c.tensor(1).shape()); }, Always},
      {"slice", +[](C c) { return sliced(c, c.self()); }, Always},
      {"select", +[](C c) { return selected(c, c.self()); }, Always},
      {"narrow", narrow, Always},
      {"split split_with_sizes unsafe_split", split, Always},
      {"chunk unsafe_chunk", chunk, Always},
      {"unbind", unbind, Always},
      {"unfold", unfold, Always},
      {"diagonal", diagonal, Always},
      {"as_strided", as_strided, Always},
      {"slice_scatter", scattered<sliced>},
      {"select_scatter", scattered<selected>},
  };
}

}  // namespace rt::converter::pt2
