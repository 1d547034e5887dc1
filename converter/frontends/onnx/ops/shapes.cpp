#include <algorithm>

#include "converter/frontends/onnx/operators.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

Value concatenate(const Call& call) { return concat(call.inputs(), call.integer("axis")); }

lower::BlockOrder block_order(const Call& call) {
  return call.choice("mode", {"DCR", "CRD"}) == 0 ? lower::BlockOrder::BeforeChannels
                                                  : lower::BlockOrder::AfterChannels;
}

Value depth_to_space(const Call& call) {
  return lower::depth_to_space(call.input(0), call.integer("blocksize"), block_order(call));
}

Value space_to_depth(const Call& call) {
  return lower::space_to_depth(call.input(0), call.integer("blocksize"), block_order(call));
}

Value broadcast(const Call& call) {
  const Value x = call.input(0);
  return expand(x, lower::broadcast_shape(x.shape(), shape_from(call.sizes(1, "shape"))));
}

Value flatten(const Call& call) {
  const Value x = call.input(0);
  const int64_t axis = call.integer("axis", 1);
  return lower::flatten_at(x, axis == x.rank() ? x.rank() : normalize_axis(axis, x.rank()));
}

Value reshape_to(const Call& call) {
  const Value x = call.input(0);
  std::vector<Size> shape = call.sizes(1, "shape");
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !call.flag("allowzero")) shape[axis] = x.size(axis);
  }
  return lower::reshape_inferring(x, shape);
}

Value shape_of(const Call& call) {
  const Sizes& shape = call.input(0).shape();
  const auto rank = static_cast<int64_t>(shape.rank());
  const auto place = [&](int64_t axis) {
    return shape.begin() + std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const Size* start = place(call.integer("start", 0));
  return size_vector(call.graph(), {start, std::max(start, place(call.integer("end", rank)))});
}

Value squeeze_axes(const Call& call) {
  Value x = call.input(0);
  Axes axes = call.axes(1, x.rank());
  if (axes.empty()) axes = lower::axes_of_size_one(x.shape());
  for (int axis = x.rank(); axis-- > 0;) {
    if (std::ranges::count(axes, axis) > 0) x = squeeze(x, axis);
  }
  return x;
}

Value unsqueeze_axes(const Call& call) {
  Value x = call.input(0);
  Axes axes = call.axes(1, x.rank() + static_cast<int>(call.sizes(1, "axes").size()));
  std::ranges::sort(axes);
  for (const int axis : axes) x = unsqueeze(x, axis);
  return x;
}

Value tile(const Call& call) { return lower::tile(call.input(0), call.sizes(1, "repeats")); }

Value permute(const Call& call) {
  const Value x = call.input(0);
  const Axes axes = lower::normalize_axes(call.integers("perm", Integers()), x.rank());
  return axes.empty() ? lower::reverse_axes(x) : transpose(x, axes);
}

}  // namespace

Operators shape_operators() {
  return {
      {"Concat", concatenate, 4},
      {"DepthToSpace", depth_to_space},
      {"Expand", broadcast},
      {"Flatten", flatten},
      {"Reshape", reshape_to, Inert{"allowzero"}},
      {"Shape", shape_of},
      {"Size", [](const Call& c) { return size_scalar(c.graph(), c.input(0).shape().elements()); }},
      {"SpaceToDepth", space_to_depth},
      {"Squeeze", squeeze_axes},
      {"Tile", tile, 6},
      {"Transpose", permute},
      {"Unsqueeze", unsqueeze_axes},
  };
}

}  // namespace rt::converter::onnx
