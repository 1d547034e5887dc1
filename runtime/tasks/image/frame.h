// Reads a frame of any pixel format, resized, as RGB.
#pragma once

#include <optional>

#include "rt/image.h"
#include "runtime/tasks/image/resize.h"

namespace rt::image {

Status check_frame(const Frame& frame);

/// One pixel from each row of a band.
struct Colours {
  std::array<uint8_t, kBandRows> red, green, blue;
};

/// As Band, for a frame that passed check_frame(). Colours are converted after resizing, where
/// there are fewer.
class FrameBand {
 public:
  FrameBand(const Frame& frame, const Axis& rows, const Axis& columns, int64_t top);
  Colours column(int64_t x);

 private:
  PixelFormat format_;
  Band pixels_;
  std::optional<Band> chroma_;
};

}  // namespace rt::image
