#include "runtime/tasks/image/fit.h"

#include <algorithm>

namespace rt::image {
namespace {

/// Networks that halve an image several times and join the levels need multiples of this.
constexpr int64_t kSideMultiple = 32;

struct Scale {
  int64_t to, from;

  bool operator<(const Scale& other) const { return to * other.from < other.to * from; }
  int64_t floor(int64_t size) const { return size * to / from; }
  int64_t nearest(int64_t size) const { return (2 * size * to + from) / (2 * from); }
};

int64_t short_side(Extent extent) { return std::min(extent.height, extent.width); }

Extent scaled(Extent frame, Extent target, const Preprocessing& steps) {
  if (steps.fit == Fit::Stretch) return target;
  const Scale down = {target.height, frame.height};
  const Scale across = {target.width, frame.width};
  if (steps.fit == Fit::Letterbox) {
    const Scale scale = std::min(down, across);
    return {std::max<int64_t>(scale.nearest(frame.height), 1),
            std::max<int64_t>(scale.nearest(frame.width), 1)};
  }
  // The long side is rounded down, as torchvision does.
  const Scale scale = std::max({down, across, Scale{steps.short_side, short_side(frame)}});
  return {scale.floor(frame.height), scale.floor(frame.width)};
}

Axis centred(int64_t source, int64_t scaled, int64_t room) {
  const int64_t count = std::min(scaled, room);
  // Half of what is cut off is rounded to even, as torchvision does.
  const int64_t cut = scaled - count;
  return {source, scaled, cut / 2 + (cut % 4 == 3 ? 1 : 0), count};
}

}  // namespace

Shape shape_for(Extent frame, const Bounds& bounds, const Preprocessing& steps) {
  const size_t rank = bounds.max.rank();
  const size_t y = steps.height_axis(rank);
  const size_t x = y + 1;
  const Scale down = {std::min(bounds.max[y], kMaxSide), frame.height};
  const Scale across = {std::min(bounds.max[x], kMaxSide), frame.width};
  Scale scale = std::min({Scale{1, 1}, down, across});
  if (steps.short_side != 0) {
    scale = {steps.short_side, short_side(frame)};
  } else if (bounds.min[y] == bounds.max[y]) {
    scale = down;
  } else if (bounds.min[x] == bounds.max[x]) {
    scale = across;
  }
  const auto side = [&](int64_t own, size_t axis) {
    const int64_t whole = std::max<int64_t>(scale.nearest(own) / kSideMultiple, 1) * kSideMultiple;
    return std::min(std::max(whole, bounds.min[axis]), bounds.max[axis]);
  };
  Shape shape = bounds.max;
  if (rank == 4) shape[0] = std::max<int64_t>(bounds.min[0], 1);
  shape[y] = side(frame.height, y);
  shape[x] = side(frame.width, x);
  if (bounds.square) shape[y] = shape[x] = std::min(shape[y], shape[x]);
  return shape;
}

Layout lay_out(Extent frame, Extent target, const Preprocessing& steps) {
  const Extent size = scaled(frame, target, steps);
  const Axis rows = centred(frame.height, size.height, target.height);
  const Axis columns = centred(frame.width, size.width, target.width);
  return {rows, columns, (target.height - rows.count) / 2, (target.width - columns.count) / 2};
}

Placement placement_of(const Layout& layout, Extent target) {
  const auto in_frame = [](const Axis& axis, int64_t pixels) {
    return static_cast<float>(pixels * axis.source) / static_cast<float>(axis.scaled);
  };
  return {.width = static_cast<int>(target.width),
          .height = static_cast<int>(target.height),
          .scale_x = in_frame(layout.columns, 1),
          .scale_y = in_frame(layout.rows, 1),
          .offset_x = in_frame(layout.columns, layout.columns.first - layout.left),
          .offset_y = in_frame(layout.rows, layout.rows.first - layout.top),
          .frame_width = static_cast<int>(layout.columns.source),
          .frame_height = static_cast<int>(layout.rows.source)};
}

}  // namespace rt::image
