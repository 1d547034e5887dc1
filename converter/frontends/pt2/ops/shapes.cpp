#include <algorithm>
#include <numeric>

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

Axes axes_given(const Call& call, Key key) {
  Axes axes;
  for (const int64_t axis : call.integers(key)) {
    axes.push_back(normalize_axis(axis, std::max(call.self().rank(), 1)));
  }
  return axes;
}

/// The trace decides, since --dim may make a free axis 1 that PyTorch kept.
Value squeezed(const Call& call) {
  const Axes axes = axes_given(call, "dim");
  const std::vector<DeclaredAxis>& traced = call.traced(0).axes;
  Value x = call.self();
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const bool named = !call.has("dim") || std::ranges::count(axes, axis) > 0;
    if (named && traced.at(axis).size == 1) x = squeeze(x, axis);
  }
  return x;
}

Value swapped(Value x, int64_t a, int64_t b) {
  if (x.rank() < 2) return x;
  Axes axes = lower::axes_between(0, x.rank());
  std::swap(axes[normalize_axis(a, x.rank())], axes[normalize_axis(b, x.rank())]);
  return transpose(x, axes);
}

Value reversed_axes(const Call& call) {
  Axes axes = lower::axes_between(0, call.self().rank());
  std::ranges::reverse(axes);
  return transpose(call.self(), axes);
}

Value moved(const Call& call) {
  const Axes from = axes_given(call, 1);
  const Axes to = axes_given(call, 2);
  if (from.size() != to.size()) fail("it needs one destination for each source");
  Axes axes(call.self().rank(), -1);
  for (size_t i = 0; i < from.size(); ++i) axes.at(to[i]) = from[i];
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

Value sliced(const Call& call, Value x) {
  const int axis = call.axis("dim");
  return lower::slice_between(x, axis, call.size("start", 0), call.size("end", x.size(axis)),
                              call.integer("step", 1));
}

Size from_start(Size index, Size size) { return choose(is_less(index, 0), index + size, index); }

Value selected(const Call& call, Value x) {
  const int axis = call.axis("dim");
  if (!call.tensor("index").contents()) return gather(x, call.tensor("index"), axis);
  return squeeze(slice(x, axis, from_start(call.size("index"), x.size(axis)), 1), axis);
}

template <Value (*kView)(const Call&, Value)>
Value scattered(const Call& call) {
  return write_through(
      call.self(), [&](Value x) { return kView(call, x); }, call.tensor("src"));
}

Value narrow(const Call& call) {
  const int axis = call.axis("dim");
  const Value x = call.self();
  return slice(x, axis, from_start(call.size("start"), x.size(axis)), call.size("length"));
}

/// As many parts of this size as the trace saw, and a last one with the rest.
Values split_evenly(const Call& call, Size part, int64_t traced_part) {
  const int axis = call.axis("dim");
  if (traced_part < 1) fail("the parts must have a positive size");
  const int64_t count = ceil_div(call.traced(0).sizes.at(axis), traced_part).value();
  std::vector<Size> sizes(std::max<int64_t>(count, 1) - 1, part);
  sizes.push_back(call.self().size(axis) - part * std::ssize(sizes));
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
                      ceil_div(call.traced(0).sizes.at(axis), count).value());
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
  std::ranges::stable_sort(order, std::greater(),
                           [&](int axis) { return traced.strides.at(axis); });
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
  const Value memory = transpose(call.self(), order);
  return gather(reshape(memory, {memory.shape().elements()}), places, 0);
}

Values operands(const Call& call) {
  Values parts = call.tensors(0);
  for (Value& part : parts) part = cast(part, call.dtype());
  if (parts.empty()) fail("it needs at least one tensor");
  return parts;
}

Value cat(const Call& call) {
  Values parts = operands(call);
  const Value first = parts.front();
  // An empty vector goes with tensors of any rank.
  std::erase_if(parts, [](Value part) { return part.shape() == Sizes{0}; });
  return parts.empty() ? first : concat(parts, call.integer("dim", 0));
}

Value repeat(const Call& call) {
  std::vector<Size> repeats = call.sizes(1);
  const Value x = with_rank(call.self(), static_cast<int>(repeats.size()));
  repeats.insert(repeats.begin(), x.rank() - repeats.size(), 1);
  return lower::tile(x, repeats);
}

Value flattened(Value x) { return reshape(x, {x.shape().elements()}); }

Value repeat_interleave(const Call& call) {
  const Value x = call.has("dim") ? call.tensor("self") : flattened(call.tensor("self"));
  const int axis = call.axis("dim");
  const Size repeats = call.size("repeats");
  std::vector<Size> shape = sizes_of(x);
  shape.insert(shape.begin() + axis + 1, repeats);
  Sizes merged = x.shape();
  merged[axis] = x.size(axis) * repeats;
  return reshape(expand(unsqueeze(x, axis + 1), shape_from(shape)), merged);
}

Value roll(const Call& call) {
  const Axes axes = axes_given(call, "dims");
  const std::vector<Size> shifts = call.sizes("shifts");
  if (shifts.size() != std::max<size_t>(axes.size(), 1)) fail("it needs one shift for each axis");
  Value x = axes.empty() ? flattened(call.self()) : call.self();
  for (size_t i = 0; i < shifts.size(); ++i) {
    const int axis = axes.empty() ? 0 : axes[i];
    const Size tail = shifts[i] % x.size(axis);
    const Size head = x.size(axis) - tail;
    if (tail != 0) x = concat({slice(x, axis, head, tail), slice(x, axis, 0, head)}, axis);
  }
  return reshape(x, call.self().shape());
}

Value flip(const Call& call) {
  Value x = call.self();
  for (const int axis : axes_given(call, "dims")) x = lower::flip(x, axis);
  return x;
}

/// The counts come in pairs, from the last axis backward.
Value padded(const Call& call, lower::PadMode mode) {
  const Value x = call.self();
  const std::vector<Size> counts = call.sizes(1);
  std::vector<Size> before(x.rank());
  std::vector<Size> after(x.rank());
  if (counts.size() > 2 * before.size()) fail("it pads more axes than there are");
  for (size_t i = 0; i < counts.size(); ++i) {
    (i % 2 == 0 ? before : after)[before.size() - 1 - i / 2] = counts[i];
  }
  return lower::pad_or_crop(x, before, after, mode, call.optional_operand("value"));
}

Value pad_by_mode(const Call& call) {
  const std::string mode = call.text("mode");
  if (mode == "reflect") return padded(call, lower::PadMode::Reflect);
  if (mode == "replicate") return padded(call, lower::PadMode::Edge);
  return padded(call, mode == "circular" ? lower::PadMode::Wrap : lower::PadMode::Constant);
}

template <Value (*kMove)(Value, int64_t, lower::BlockOrder)>
Value shuffle_pixels(const Call& call) {
  const Value x = call.self();
  const Value images = lower::reshape_inferring(x, {-1, x.size(-3), x.size(-2), x.size(-1)});
  const Value y = kMove(images, call.integer(1), lower::BlockOrder::AfterChannels);
  Sizes shape = x.shape();
  for (int i = 1; i <= 3; ++i) shape[x.rank() - i] = y.size(-i);
  return reshape(y, shape);
}

Value shuffle_channels(const Call& call) {
  const Value x = call.self();
  const Size groups = call.size(1);
  const Value grouped = lower::reshape_inferring(x, {x.size(0), groups, x.size(1) / groups, -1});
  return reshape(swapped(grouped, 1, 2), x.shape());
}

Values broadcast_together(Values parts) {
  Sizes shape;
  for (const Value part : parts) shape = lower::broadcast_shape(shape, part.shape());
  for (Value& part : parts) part = expand(part, shape);
  return parts;
}

Values meshgrid(const Call& call) {
  Values parts = call.tensors(0);
  const int rank = static_cast<int>(parts.size());
  const bool swap = call.text("indexing") == "xy" && rank > 1;
  for (int i = 0; i < rank; ++i) {
    parts[i] = lower::along_axis(flattened(parts[i]), swap && i < 2 ? 1 - i : i, rank);
  }
  return broadcast_together(parts);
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
      {"permute", +[](C c) { return transpose(c.self(), axes_given(c, 1)); }, Always},
      {"transpose swapaxes swapdims",
       +[](C c) { return swapped(c.self(), c.integer(1), c.integer(2)); }, Always},
      {"t mT", +[](C c) { return swapped(c.self(), -2, -1); }, Always},
      {"numpy_T", reversed_axes, Always},
      {"movedim moveaxis", moved, Always},
      {"expand broadcast_to", expanded, Always},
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
      {"cat concat concatenate", cat},
      {"stack", +[](C c) { return lower::stack(operands(c), c.integer("dim", 0)); }},
      {"repeat tile", repeat},
      {"repeat_interleave", repeat_interleave},
      {"roll", roll},
      {"flip", flip},
      {"pad constant_pad_nd", pad_by_mode},
      {"reflection_pad1d reflection_pad2d reflection_pad3d",
       +[](C c) { return padded(c, lower::PadMode::Reflect); }},
      {"replication_pad1d replication_pad2d replication_pad3d",
       +[](C c) { return padded(c, lower::PadMode::Edge); }},
      {"pixel_shuffle", shuffle_pixels<lower::depth_to_space>},
      {"pixel_unshuffle", shuffle_pixels<lower::space_to_depth>},
      {"channel_shuffle", shuffle_channels},
      {"broadcast_tensors", +[](C c) { return broadcast_together(c.tensors(0)); }},
      {"meshgrid", meshgrid},
  };
}

}  // namespace rt::converter::pt2
