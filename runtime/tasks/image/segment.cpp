// A frame often has far more pixels than the output. Where the four points of the output around a
// pixel agree on the best class, any weighted mean of their scores does too. So the frame is walked
// in blocks that share those points, and scores are interpolated only along the edges of regions.
#include <algorithm>

#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/image/outputs.h"

namespace rt {
namespace image {
namespace {

/// Where the centre of a frame's pixel falls along one axis of the output.
struct Tap {
  /// False for a pixel that a crop cut off.
  bool seen = false;
  size_t low = 0, high = 0;
  /// Of `high`.
  float weight = 0;
};

struct Ruler {
  int pixels, input;
  int64_t output;
  float scale, offset;
  bool nearest;

  Tap tap(int pixel) const {
    const double fraction =
        (pixel + 0.5 - static_cast<double>(offset)) / static_cast<double>(scale) / input;
    if (fraction < 0 || fraction >= 1) return {};
    const double at = std::clamp(fraction * static_cast<double>(output) - (nearest ? 0 : 0.5), 0.0,
                                 static_cast<double>(output - 1));
    const auto low = static_cast<size_t>(at);
    if (nearest) return {true, low, low, 0};
    return {true, low, std::min(low + 1, static_cast<size_t>(output - 1)),
            static_cast<float>(at - static_cast<double>(low))};
  }

  /// The end of the pixels that lie between the same points as `first`.
  int end_of_block(int first) const {
    const Tap start = tap(first);
    int end = first + 1;
    for (; end < pixels; ++end) {
      const Tap next = tap(end);
      if (next.seen != start.seen || next.low != start.low) break;
    }
    return end;
  }
};

/// The output, as a class for each of its points and for the places between them.
class ClassMap {
 public:
  explicit ClassMap(const TaskOutputs& outputs)
      : layout_(outputs.spec.layout),
        values_(layout_ == OutputLayout::ClassIds ? outputs.classes : outputs.scores),
        width_(static_cast<size_t>(outputs.sizes.width)),
        points_(width_ * static_cast<size_t>(outputs.sizes.height)),
        planes_(layout_ == OutputLayout::ClassPlanes || layout_ == OutputLayout::ClassPixels
                    ? static_cast<size_t>(outputs.sizes.classes)
                    : 1),
        point_step_(layout_ == OutputLayout::ClassPixels ? planes_ : 1),
        plane_step_(layout_ == OutputLayout::ClassPixels ? 1 : points_),
        foreground_above_(outputs.spec.function == ScoreFunction::Sigmoid ? 0 : 0.5F) {}

  Status check() const {
    RT_REQUIRE(planes_ <= kNoClass, "a mask holds at most {} classes", kNoClass);
    for (size_t i = 0; i < points_ * planes_; ++i) {
      if (std::isnan(values_[i])) return not_a_number();
      RT_REQUIRE(layout_ != OutputLayout::ClassIds || std::round(values_[i]) < kNoClass,
                 "the output holds a class above {}, which a mask cannot", kNoClass - 1);
    }
    return {};
  }

  uint16_t at(size_t y, size_t x) const {
    return choose([&](size_t plane) { return value(y, x, plane); });
  }

  uint16_t between(const Tap& y, const Tap& x) const {
    const auto mix = [](float a, float b, float weight) { return a + (b - a) * weight; };
    return choose([&](size_t plane) {
      return mix(mix(value(y.low, x.low, plane), value(y.low, x.high, plane), x.weight),
                 mix(value(y.high, x.low, plane), value(y.high, x.high, plane), x.weight),
                 y.weight);
    });
  }

 private:
  /// Infinities are made finite, so that they can be interpolated.
  float value(size_t y, size_t x, size_t plane) const {
    return std::clamp(values_[(y * width_ + x) * point_step_ + plane * plane_step_], -1e37F, 1e37F);
  }

  template <class Score>
  uint16_t choose(const Score& score) const {
    float greatest = score(0);
    if (layout_ == OutputLayout::Foreground) return greatest > foreground_above_ ? 1 : 0;
    if (layout_ == OutputLayout::ClassIds) {
      return greatest <= -0.5F ? kNoClass : static_cast<uint16_t>(std::lround(greatest));
    }
    size_t best = 0;
    for (size_t plane = 1; plane < planes_; ++plane) {
      if (const float next = score(plane); next > greatest) {
        greatest = next;
        best = plane;
      }
    }
    return static_cast<uint16_t>(best);
  }

  OutputLayout layout_;
  const Values& values_;
  size_t width_, points_, planes_, point_step_, plane_step_;
  float foreground_above_;
};

/// Fills the rows from `top` up to `bottom`, which lie between the same rows of the output.
void fill_band(const ClassMap& map, const Ruler& rows, const Ruler& columns, int top, int bottom,
               uint16_t* mask) {
  const Tap y = rows.tap(top);
  // Stands for a class where the corners of a block disagree.
  constexpr int kMixed = -1;
  // The right side of a block is usually the left side of the next.
  size_t known_column = SIZE_MAX;
  int known = kMixed;
  const auto agreed_in = [&](size_t column) {
    if (column != known_column) {
      known_column = column;
      known = map.at(y.low, column);
      if (y.high != y.low && map.at(y.high, column) != known) known = kMixed;
    }
    return known;
  };
  for (int left = 0, right = 0; left < columns.pixels; left = right) {
    right = columns.end_of_block(left);
    const Tap x = columns.tap(left);
    int agreed = kNoClass;
    if (y.seen && x.seen) {
      agreed = agreed_in(x.low);
      if (agreed_in(x.high) != agreed) agreed = kMixed;
    }
    for (int row = top; row < bottom; ++row) {
      uint16_t* line = mask + static_cast<size_t>(row) * static_cast<size_t>(columns.pixels);
      if (agreed != kMixed) {
        std::fill(line + left, line + right, static_cast<uint16_t>(agreed));
        continue;
      }
      const Tap down = rows.tap(row);
      for (int column = left; column < right; ++column) {
        line[column] = map.between(down, columns.tap(column));
      }
    }
  }
}

}  // namespace
}  // namespace image

Status segment(const Session& session, const Placement& placement, std::span<uint16_t> mask) {
  const StandardFloatMode mode;
  const Result<image::TaskOutputs> outputs = image::read_outputs(session, Task::Segment);
  RT_TRY(outputs.status());
  RT_TRY(image::check_placement(placement));
  const size_t pixels =
      static_cast<size_t>(placement.frame_width) * static_cast<size_t>(placement.frame_height);
  RT_REQUIRE(mask.size() >= pixels, "the mask has room for {} pixels, but the frame has {}",
             mask.size(), pixels);
  const image::ClassMap map(*outputs);
  RT_TRY(map.check());

  const bool nearest = outputs->spec.layout == image::OutputLayout::ClassIds;
  const image::Ruler rows = {placement.frame_height, placement.height,   outputs->sizes.height,
                             placement.scale_y,      placement.offset_y, nearest};
  const image::Ruler columns = {placement.frame_width, placement.width,    outputs->sizes.width,
                                placement.scale_x,     placement.offset_x, nearest};
  for (int top = 0, bottom = 0; top < rows.pixels; top = bottom) {
    bottom = rows.end_of_block(top);
    image::fill_band(map, rows, columns, top, bottom, mask.data());
  }
  return {};
}

}  // namespace rt
