// Operators that join, repeat, pad or reorder elements into a new tensor.
#include "converter/frontends/parameters.h"
#include "converter/frontends/pt2/operators.h"
#include "converter/lower/indexing.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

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

/// Each position of a vector of counts, as often as it says.
Value repeated_positions(const Call& call, Value counts) {
  const Value total = reduce(Reduction::Sum, cast(counts, DType::Int64), {0}, false);
  return lower::repeated_positions(counts, call.has("output_size")
                                               ? call.size("output_size")
                                               : known_sizes(total, "the sum of the repeats")[0]);
}

Value repeat_interleave(const Call& call) {
  if (!call.has("self")) return repeated_positions(call, call.tensor("repeats"));
  const Value x = call.has("dim") ? call.tensor("self") : lower::flatten(call.tensor("self"));
  const int axis = normalize_axis(call.integer("dim", 0), x.rank());
  if (const Value counts = call.tensor("repeats"); counts.shape().elements() != 1) {
    return gather(x, repeated_positions(call, expand(counts, {x.size(axis)})), axis);
  }
  const Size repeats = call.size("repeats");
  std::vector<Size> shape(x.shape().begin(), x.shape().end());
  shape.insert(shape.begin() + axis + 1, repeats);
  Sizes merged = x.shape();
  merged[axis] = x.size(axis) * repeats;
  return reshape(expand(unsqueeze(x, axis + 1), shape_from(shape)), merged);
}

Value roll(const Call& call) {
  const Axes axes = call.axes("dims");
  const std::vector<Size> shifts = call.sizes("shifts");
  if (shifts.size() != std::max<size_t>(axes.size(), 1)) fail("it needs one shift for each axis");
  Value x = axes.empty() ? lower::flatten(call.self()) : call.self();
  for (size_t i = 0; i < shifts.size(); ++i) {
    const int axis = axes.empty() ? 0 : axes[i];
    const Size tail = shifts[i] % x.size(axis);
    const Size head = x.size(axis) - tail;
    if (tail != 0) x = concat({slice(x, axis, head, tail), slice(x, axis, 0, head)}, axis);
  }
  return reshape(x, call.self().shape());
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
  const Value value = call.optional_operand("value");
  if (mode != lower::PadMode::Reflect && mode != lower::PadMode::Edge) {
    return lower::pad_or_crop(x, before, after, mode, value);
  }
  // These two modes read the elements that a negative count at the other end removes.
  return lower::pad_then_crop(x, before, after, mode);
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
  return reshape(move_axis(grouped, 1, 2), x.shape());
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
    parts[i] = lower::along_axis(lower::flatten(parts[i]), swap && i < 2 ? 1 - i : i, rank);
  }
  return broadcast_together(parts);
}

}  // namespace

Operators rearranging_operators() {
  using C = const Call&;
  return {
      {"cat concat concatenate", cat, Inert{"dim"}},
      {"stack", +[](C c) { return lower::stack(operands(c), c.integer("dim", 0)); }},
      {"repeat tile", repeat},
      {"repeat_interleave", repeat_interleave, Inert{"output_size"}},
      {"roll", roll},
      {"flip", +[](C c) { return lower::flip_axes(c.self(), c.axes("dims")); }},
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
