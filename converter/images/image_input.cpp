#include "converter/images/image_input.h"

#include <algorithm>
#include <cmath>

#include "converter/error.h"
#include "converter/ir/evaluate.h"
#include "converter/warning.h"
#include "runtime/image/resize.h"

namespace rt::converter {
namespace {

/// The grey that detectors are usually trained with.
constexpr uint8_t kLetterboxGrey = 114;
/// Networks that halve an image several times and join the levels need multiples of this.
constexpr int64_t kSideMultiple = 32;

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

/// Scales an image to the height and the width, as the options say.
Image fitted(const Image& source, int64_t height, int64_t width, const ImageOptions& options) {
  int64_t scaled_height = height;
  int64_t scaled_width = width;
  const bool wider = source.width * height > source.height * width;
  if (options.resize == ResizeMode::Crop) {
    // The long side is rounded down, as torchvision does.
    int64_t from = wider ? source.height : source.width;
    int64_t to = wider ? height : width;
    if (const int64_t side = std::min(source.height, source.width);
        options.short_side * from > to * side) {
      from = side;
      to = options.short_side;
    }
    scaled_height = source.height * to / from;
    scaled_width = source.width * to / from;
  } else if (options.resize == ResizeMode::Letterbox && wider) {
    scaled_height = std::max<int64_t>(std::llround(ratio(source.height * width, source.width)), 1);
  } else if (options.resize == ResizeMode::Letterbox) {
    scaled_width = std::max<int64_t>(std::llround(ratio(source.width * height, source.height)), 1);
  }

  const auto centred = [](int64_t size, int64_t scaled, int64_t room) {
    const int64_t count = std::min(scaled, room);
    return image::Axis{size, scaled, std::llrint(ratio(scaled - count, 2)), count};
  };
  const image::Axis rows = centred(source.height, scaled_height, height);
  const image::Axis columns = centred(source.width, scaled_width, width);
  const int64_t channels = source.channels;
  const int64_t corner = (height - rows.count) / 2 * width + (width - columns.count) / 2;
  Image target = {height, width, channels,
                  std::vector<uint8_t>(height * width * channels, kLetterboxGrey)};
  std::vector<uint32_t> scratch(source.width * channels);
  image::resize({.rows = rows,
                 .columns = columns,
                 .channels = static_cast<size_t>(channels),
                 .source = source.pixels.data(),
                 .source_stride = scratch.size(),
                 .target = &target.pixels[corner * channels],
                 .target_stride = static_cast<size_t>(width * channels)},
                scratch);
  return target;
}

float of_channel(const std::vector<float>& numbers, size_t channel, float otherwise) {
  return numbers.empty() ? otherwise : numbers[channel % numbers.size()];
}

const Port& only_input(const Graph& graph) {
  if (graph.inputs.size() != 1) {
    fail("images can feed one input, but the model has {}; --fix the others, or use an .npz",
         graph.inputs.size());
  }
  return graph.inputs[0];
}

}  // namespace

ImageInput::ImageInput(const Graph& graph, ImageOptions options)
    : options_(std::move(options)), type_(only_input(graph).value.type()) {
  const std::string& name = graph.inputs[0].name;
  if (!find_layout()) {
    fail(
        "input '{}' has the shape {}, which is no image (NCHW or NHWC, with 1 or 3 channels); "
        "calibrate with an .npz",
        name, to_string(type_.shape));
  }
  if (!is_float(type_.dtype) && type_.dtype != DType::UInt8) {
    fail("input '{}' is neither float nor uint8, so it takes no image; calibrate with an .npz",
         name);
  }
  check_options(name);
}

bool ImageInput::find_layout() {
  const Sizes& shape = type_.shape;
  const size_t rank = shape.rank();
  if (rank != 3 && rank != 4) return false;
  for (const bool first : {true, false}) {
    const Range channels = range_of(shape[first ? rank - 3 : rank - 1]);
    const size_t height = first ? rank - 2 : rank - 3;
    // Without a batch, one channel is far more likely a sequence than an image.
    const bool colours = channels.max == 3 || (channels.max == 1 && rank == 4);
    if (!colours || range_of(shape[height]).max < 2 || range_of(shape[height + 1]).max < 2)
      continue;
    channels_ = static_cast<int>(channels.max);
    channels_first_ = first;
    height_axis_ = height;
    return true;
  }
  return false;
}

void ImageInput::check_options(const std::string& name) const {
  const auto check_numbers = [&](const char* flag, const std::vector<float>& numbers) {
    if (numbers.empty()) return;
    if (type_.dtype == DType::UInt8) {
      fail("input '{}' is uint8 and takes pixels as they are; leave out {}", name, flag);
    }
    if (numbers.size() > 1 && channels_ == 1) {
      fail("input '{}' has one channel; give {} one number", name, flag);
    }
    if (std::ranges::max(numbers) > 2) {
      warn("{} looks meant for pixels from 0 to 255, but they run from 0 to 1; divide it by 255",
           flag);
    }
  };
  check_numbers("--mean", options_.mean);
  check_numbers("--std", options_.deviation);
  const int64_t least = std::min(range_of(type_.shape[height_axis_]).min,
                                 range_of(type_.shape[height_axis_ + 1]).min);
  if (options_.short_side != 0 && options_.short_side < least) {
    fail("--resize crop:{} leaves too little for input '{}'; give at least {}", options_.short_side,
         name, least);
  }
}

/// A free height or width follows the image, as far as its bounds allow.
Shape ImageInput::shape_for(const Image& image) const {
  const Size height = type_.shape[height_axis_];
  const Size width = type_.shape[height_axis_ + 1];
  const Range rows = range_of(height);
  const Range columns = range_of(width);
  double scale = std::min({1.0, ratio(rows.max, image.height), ratio(columns.max, image.width)});
  if (options_.short_side != 0) {
    scale = ratio(options_.short_side, std::min(image.height, image.width));
  } else if (rows.min == rows.max) {
    scale = ratio(rows.max, image.height);
  } else if (columns.min == columns.max) {
    scale = ratio(columns.max, image.width);
  }
  const auto side = [&](int64_t own, Range range) {
    const int64_t scaled = std::llround(scale * static_cast<double>(own));
    const int64_t rounded = std::max<int64_t>(scaled / kSideMultiple, 1) * kSideMultiple;
    return std::clamp(rounded, range.min, range.max);
  };
  int64_t h = side(image.height, rows);
  int64_t w = side(image.width, columns);
  if (height == width) h = w = std::min(h, w);
  const Shape one = channels_first_ ? Shape{channels_, h, w} : Shape{h, w, channels_};
  if (type_.shape.rank() == 3) return one;
  return {std::max<int64_t>(range_of(type_.shape[0]).min, 1), one[0], one[1], one[2]};
}

Constant ImageInput::tensor(const Image& image) const {
  const Shape shape = shape_for(image);
  const std::vector<uint8_t> pixels =
      fitted(image, shape[height_axis_], shape[height_axis_ + 1], options_).pixels;
  const auto channels = static_cast<size_t>(channels_);
  const size_t area = pixels.size() / channels;
  const float white = type_.dtype == DType::UInt8 ? 1 : 255;

  Constant result(DType::Float32, shape);
  const std::span<float> values = result.as<float>();
  for (size_t c = 0; c < channels; ++c) {
    const size_t colour = options_.bgr ? channels - 1 - c : c;
    const float mean = of_channel(options_.mean, c, 0);
    const float deviation = of_channel(options_.deviation, c, 1);
    for (size_t i = 0; i < area; ++i) {
      values[channels_first_ ? c * area + i : i * channels + c] =
          (static_cast<float>(pixels[i * channels + colour]) / white - mean) / deviation;
    }
  }
  for (size_t i = pixels.size(); i < values.size(); ++i) values[i] = values[i - pixels.size()];
  return converted(result, type_.dtype);
}

}  // namespace rt::converter
