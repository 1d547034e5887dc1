#include "runtime/core/input_range.h"

#include <algorithm>
#include <cmath>

#include "kernels/drivers/half.h"
#include "runtime/core/base/error.h"
#include "runtime/core/file.h"
#include "runtime/core/ops/arrays.h"

namespace rt {
namespace {

/// How many widths of the calibrated range an input may lie beyond either end. Unnormalized pixels
/// are 50 widths or more away from normalized ones.
constexpr float kWidths = 4;
/// No usual normalization takes black or white further from 0 than this. ImageNet's gives 2.64.
constexpr float kNormalizedWhite = 3;
constexpr float kWhite = 255;
/// Anything smaller is a few readings, and no frame.
constexpr size_t kLeastFrame = 16;

struct Range {
  float min, max;
};

/// This is all that most runs pay for. It has no branch, so that the compiler vectorizes it.
bool any_outside(std::span<const float> elements, Range range) {
  int outside = 0;
  for (const float x : elements) {
    outside |= (x < range.min ? -1 : 0) | (x > range.max ? -1 : 0);
  }
  return outside != 0;
}

float element(const ops::Operand& x, size_t index) {
  if (x.dtype == DType::Float32) return x.as<float>()[index];
  if (x.dtype == DType::Float64) return static_cast<float>(x.as<double>()[index]);
  const kernels::Half half(ops::element_of(x.dtype));
  return static_cast<float>(half.decode(x.as<uint16_t>()[index]));
}

/// Whether a frame with these values is black or white, in units that calibration may have had.
bool is_blank(Range frame, Range calibrated) {
  if (frame.min == kWhite && frame.max == kWhite) {
    return calibrated.min >= 0 && calibrated.max > kNormalizedWhite;
  }
  // Normalization gives each channel a slightly different value.
  const float size = std::max(-frame.min, frame.max);
  return size <= kNormalizedWhite && frame.max - frame.min <= size / 4;
}

}  // namespace

Status check_input_range(const schema::Port& port, const ops::Operand& input) {
  const bool floats = input.dtype == DType::Float32 || input.dtype >= DType::Float16;
  const Range calibrated = {port.calibrated_range()->min(), port.calibrated_range()->max()};
  // One value says nothing of how far others may lie from it.
  if (!floats || !(calibrated.min < calibrated.max)) return {};
  // A narrow range far from 0 still has steps that follow from its distance to 0.
  const float margin = std::max(kWidths * (calibrated.max - calibrated.min),
                                std::max(-calibrated.min, calibrated.max) / 2);
  const Range allowed = {calibrated.min - margin, calibrated.max + margin};
  const size_t count = input.elements();
  if (input.dtype == DType::Float32 && !any_outside({input.as<float>(), count}, allowed)) return {};

  Range seen = {INFINITY, -INFINITY};
  bool near = true;
  for (size_t i = 0; i < count; ++i) {
    const float x = element(input, i);
    // An infinity may be a mask, and has a check of its own where it is quantized.
    if (!std::isfinite(x)) continue;
    seen = {std::min(seen.min, x), std::max(seen.max, x)};
    // Zero is silence, black and padding, whatever calibration saw.
    near = near && (x == 0 || (x >= allowed.min && x <= allowed.max));
  }
  RT_REQUIRE(near || (count >= kLeastFrame && is_blank(seen, calibrated)),
             "input '{}' has values from {} to {}, but calibration saw {} to {}; scale and "
             "normalize it as the calibration data was, or calibrate on data like it",
             text_of(port.name()), seen.min, seen.max, calibrated.min, calibrated.max);
  return {};
}

}  // namespace rt
