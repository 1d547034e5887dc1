// The geometry of fitting a frame to an input.
#pragma once

#include "runtime/tasks/image/preprocessing.h"
#include "runtime/tasks/image/resize.h"

namespace rt::image {

struct Extent {
  int64_t height, width;
};

/// The shapes that an input of rank 3 or 4 allows.
struct Bounds {
  Shape min, max;
  /// Whether the height and the width are one dimension.
  bool square;
};

/// A free height or width follows the frame, as far as its bounds allow. A batch is the least.
Shape shape_for(Extent frame, const Bounds& bounds, const Preprocessing& steps);

/// The kept pixels go to the target from `top` and `left` on.
struct Layout {
  Axis rows, columns;
  int64_t top, left;
};

Layout lay_out(Extent frame, Extent target, const Preprocessing& steps);

Placement placement_of(const Layout& layout, Extent target);

}  // namespace rt::image
