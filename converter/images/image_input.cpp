#include "converter/images/image_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "converter/error.h"
#include "converter/ir/evaluate.h"
#include "converter/warning.h"
#include "runtime/tasks/image/fill.h"
#include "runtime/tasks/image/fit.h"

namespace rt::converter {
namespace {

struct Candidate {
  size_t index;
  bool channels_first;
  int64_t channels;
};

std::optional<Candidate> as_image(size_t index, const Sizes& shape) {
  const size_t rank = shape.rank();
  if (rank != 3 && rank != 4) return std::nullopt;
  for (const bool first : {true, false}) {
    const image::Preprocessing layout = {.channels_first = first};
    const int64_t channels = range_of(shape[layout.channel_axis(rank)]).max;
    const size_t y = layout.height_axis(rank);
    // Without a batch, one channel is far more likely a sequence than an image.
    const bool colours = channels == 3 || (channels == 1 && rank == 4);
    if (colours && range_of(shape[y]).max >= 2 && range_of(shape[y + 1]).max >= 2) {
      return Candidate{index, first, channels};
    }
  }
  return std::nullopt;
}

/// Beside an input in colour, one of a single channel is taken for a mask.
Candidate find_image(const Graph& graph) {
  std::vector<Candidate> found;
  std::vector<std::string> inputs;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Port& port = graph.inputs[i];
    if (const auto candidate = as_image(i, port.value.shape())) found.push_back(*candidate);
    inputs.push_back(fmt::format("'{}' {}", port.name, to_string(port.value.shape())));
  }
  if (found.empty()) {
    fail(
        "the model takes no image (NCHW or NHWC, with 1 or 3 channels), but {}; leave out the "
        "flags "
        "for images, and calibrate with an .npz",
        fmt::join(inputs, ", "));
  }
  std::ranges::stable_sort(found, std::greater(), &Candidate::channels);
  if (found.size() > 1 && found[1].channels == found[0].channels) {
    fail(
        "both '{}' and '{}' look like images, but only one input can take them; --fix the other, "
        "or "
        "leave out the flags for images and calibrate with an .npz",
        graph.inputs[found[0].index].name, graph.inputs[found[1].index].name);
  }
  return found[0];
}

void spread(const std::vector<float>& given, std::array<float, 3>& numbers) {
  for (size_t c = 0; c < numbers.size() && !given.empty(); ++c) {
    numbers[c] = given[c % given.size()];
  }
}

/// With the fewest digits that give the same floats back, and no exponent.
std::string text_of(const std::array<float, 3>& numbers) {
  std::vector<std::string> parts;
  for (const float number : numbers) {
    char digits[64];
    parts.emplace_back(
        digits, std::to_chars(digits, std::end(digits), number, std::chars_format::fixed).ptr);
  }
  return fmt::to_string(fmt::join(parts, ","));
}

std::string resize_text(const image::Preprocessing& steps) {
  if (steps.fit == Fit::Stretch) return "stretch";
  if (steps.fit == Fit::Letterbox) return "letterbox";
  return steps.short_side != 0 ? fmt::format("crop:{}", steps.short_side) : "crop";
}

}  // namespace

std::optional<bool> has_channels_first(const Sizes& shape) {
  const std::optional<Candidate> image = as_image(0, shape);
  return image ? std::optional(image->channels_first) : std::nullopt;
}

ImageInput::ImageInput(const Graph& source, const ImageOptions& options) : camera_(options.camera) {
  const Candidate found = find_image(source);
  const Port& port = source.inputs[found.index];
  index_ = found.index;
  name_ = port.name;
  type_ = port.value.type();
  steps_ = {options.resize, options.short_side, found.channels_first, options.bgr};
  spread(options.mean, steps_.mean);
  spread(options.deviation, steps_.deviation);
  const bool normalizes = !options.mean.empty() || !options.deviation.empty();
  takes_bytes_ = !is_float(type_.dtype) && !(camera_ && normalizes && port.scale != 0);
  check_options(port, options);
}

int ImageInput::channels() const {
  return static_cast<int>(range_of(type_.shape[steps_.channel_axis(type_.shape.rank())]).max);
}

void ImageInput::check_options(const Port& port, const ImageOptions& options) const {
  const size_t rank = type_.shape.rank();
  if (type_.dtype == DType::Int8 && !camera_) {
    fail("input '{}' is int8; add --camera-input for it to take images", name_);
  }
  if (!is_float(type_.dtype) && type_.dtype != DType::UInt8 && type_.dtype != DType::Int8) {
    fail("input '{}' is neither float nor uint8, so it takes no image; calibrate with an .npz",
         name_);
  }
  if (camera_ && !type_.shape[steps_.channel_axis(rank)].known()) {
    fail("the channels of input '{}' vary; fix their number with --dim", name_);
  }
  const auto check_numbers = [&](const char* flag, const std::vector<float>& numbers) {
    if (numbers.empty()) return;
    if (takes_bytes_) {
      fail("input '{}' is {} and takes pixels as they are; leave out {}{}", name_,
           name_of(type_.dtype), flag, port.scale != 0 ? ", or add --camera-input" : "");
    }
    if (numbers.size() > 1 && channels() == 1) {
      fail("input '{}' has one channel; give {} one number", name_, flag);
    }
    if (std::ranges::max(numbers) > 2) {
      warn("{} looks meant for pixels from 0 to 255, but they run from 0 to 1; divide it by 255",
           flag);
    }
  };
  check_numbers("--mean", options.mean);
  check_numbers("--std", options.deviation);
  const size_t y = steps_.height_axis(rank);
  const int64_t least = std::min(range_of(type_.shape[y]).min, range_of(type_.shape[y + 1]).min);
  if (options.short_side != 0 && options.short_side < least) {
    fail("--resize crop:{} leaves too little for input '{}'; give at least {}", options.short_side,
         name_, least);
  }
}

Sizes ImageInput::float_shape() const {
  const Sizes& shape = type_.shape;
  return shape.rank() == 4 ? shape : Sizes{1, shape[0], shape[1], shape[2]};
}

Type ImageInput::camera_type() const {
  const Sizes shape = float_shape();
  const size_t y = steps_.height_axis(4);
  return {DType::UInt8, {shape[0], shape[y], shape[y + 1], channels()}};
}

std::map<std::string, std::string> ImageInput::metadata() const {
  std::map<std::string, std::string> entries = {
      {image::kInputKey, name_},
      {image::kResizeKey, resize_text(steps_)},
      {image::kLayoutKey, steps_.channels_first ? "chw" : "hwc"},
      {image::kOrderKey, steps_.bgr ? "bgr" : "rgb"},
      {image::kMeanKey, text_of(steps_.mean)},
      {image::kDeviationKey, text_of(steps_.deviation)}};
  if (camera_) entries[image::kCameraKey] = "yes";
  return entries;
}

std::string ImageInput::flags() const {
  return fmt::format("--resize {} --mean {} --std {}{}", resize_text(steps_), text_of(steps_.mean),
                     text_of(steps_.deviation), steps_.bgr ? " --bgr" : "");
}

Constant ImageInput::tensor(const Frame& frame) const {
  const Type type = camera_ ? camera_type() : type_;
  const image::Preprocessing steps =
      camera_ ? image::Preprocessing{steps_.fit, steps_.short_side} : steps_;
  const size_t y = steps.height_axis(type.shape.rank());
  image::Bounds bounds = {.square = type.shape[y] == type.shape[y + 1]};
  for (const Size size : type.shape) {
    bounds.min.push_back(range_of(size).min);
    bounds.max.push_back(range_of(size).max);
  }
  Constant result(is_float(type.dtype) ? DType::Float32 : DType::UInt8,
                  image::shape_for({frame.height, frame.width}, bounds, steps));
  check(image::check_tensor(result.dtype(), result.shape(), steps));
  image::fill(frame, steps, result.dtype(), result.shape(), result.as<std::byte>().data());
  return converted(result, type.dtype);
}

Constant ImageInput::pixels_of(const Constant& floats) const {
  // Data that was resized in float with a bicubic filter may lie a little outside 0 to 255.
  constexpr float kMostOvershoot = 64;
  const Shape& shape = floats.shape();
  const size_t y = steps_.height_axis(4);
  Constant result(DType::UInt8, {shape[0], shape[y], shape[y + 1], channels()});
  const auto count = static_cast<size_t>(channels());
  const auto area = static_cast<size_t>(shape[y] * shape[y + 1]);
  const std::span<const float> values = floats.as<float>();
  const std::span<uint8_t> pixels = result.as<uint8_t>();
  size_t outside = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t c = steps_.channels_first ? i / area % count : i % count;
    const size_t at = steps_.channels_first ? i / (area * count) * area + i % area : i / count;
    const float pixel =
        takes_bytes_ ? values[i] : (values[i] * steps_.deviation[c] + steps_.mean[c]) * 255;
    const float kept = std::clamp(pixel, 0.0F, 255.0F);
    if (std::abs(pixel - kept) > 1) ++outside;
    if (!(std::abs(pixel - kept) <= kMostOvershoot) || outside > values.size() / 4) {
      fail(
          "the calibration data of input '{}' holds {:g}, which no pixel gives; give the --mean "
          "and "
          "--std that the data was made with, or calibrate with images",
          name_, values[i]);
    }
    pixels[at * count + (steps_.bgr ? count - 1 - c : c)] = static_cast<uint8_t>(std::lrint(kept));
  }
  return result;
}

}  // namespace rt::converter
