#include "converter/tasks/preprocessor.h"

#include <algorithm>
#include <cmath>

#include "runtime/tasks/image/resize.h"

namespace rt::converter {
namespace {

std::string class_of(const Json& config) {
  return config["image_processor_type"].or_else(config["feature_extractor_type"]).text("");
}

/// Older files give a square, or a short side, as one number.
Sides sides_in(const Json& size) {
  if (size.is_list() && size.list().size() == 2) {
    return {size.list()[0].count(), size.list()[1].count()};
  }
  const Json both = size.is_object() ? size["shortest_edge"] : size;
  if (both) return {both.count(), both.count()};
  return {size["height"].count(), size["width"].count()};
}

std::optional<Sides> read_resizing(const Json& config, Description& found) {
  ImageOptions& images = found.images;
  const Json size = config["size"];
  images.resize = Fit::Stretch;
  if (!config["do_resize"].flag(true)) return std::nullopt;
  if (size.is_object() && !size["shortest_edge"] && !size["height"]) {
    // Only the long side is bounded, and the rest is padded at the bottom and the right.
    images.resize = Fit::Letterbox;
    found.approximate = true;
    return std::nullopt;
  }
  const Sides scaled = sides_in(size);
  const int64_t side = std::min(scaled.height, scaled.width);
  const bool keeps_proportions = size.is_object() && size["shortest_edge"];
  const std::string type = class_of(config);
  if (type.starts_with("ConvNext")) {
    constexpr int64_t kStretchedFrom = 384;
    if (side >= kStretchedFrom) return scaled;
    images.resize = Fit::Crop;
    images.short_side = side_before_crop(side, config["crop_pct"].positive(0.875));
    return scaled;
  }
  if (!config["do_center_crop"].flag(static_cast<bool>(config["crop_size"]))) {
    // A free height and width follow the photo, so that stretching keeps its proportions too.
    const bool varies =
        keeps_proportions || config["max_size"] || config["keep_aspect_ratio"].flag(false);
    return varies ? std::nullopt : std::optional(scaled);
  }
  const Sides crop = sides_in(config["crop_size"].or_else(size));
  const bool stretches = size.is_object() && !keeps_proportions && !config["crop_pct"];
  if (stretches && crop.height == scaled.height && crop.width == scaled.width) return crop;
  images.resize = Fit::Crop;
  images.short_side =
      side_before_crop(side, config["crop_pct"].positive(type.starts_with("Levit") ? 0.875 : 1));
  found.approximate = stretches || images.short_side < std::min(crop.height, crop.width);
  images.short_side = std::max(images.short_side, std::min(crop.height, crop.width));
  return crop;
}

/// An element is (pixel · factor - offset - mean) / deviation.
void read_normalization(const Json& config, ImageOptions& images) {
  const Json flip = config["do_flip_channel_order"].or_else(config["do_flip_channels"]);
  // MobileViT, which alone flips the channels, does not normalize.
  const bool normalizes = config["do_normalize"].flag(!flip);
  std::vector<float> mean = normalizes ? channel_numbers(config["image_mean"]) : std::vector{0.0F};
  std::vector<float> deviation =
      normalizes ? channel_numbers(config["image_std"]) : std::vector{1.0F};
  if (config["include_top"].flag(false)) {
    // EfficientNet divides twice.
    const std::vector<float> again = channel_numbers(config["image_std"]);
    deviation.resize(again.size(), deviation[0]);
    for (size_t c = 0; c < again.size(); ++c) deviation[c] *= again[c];
  }
  const bool rescales = config["do_rescale"].flag(true);
  const double white = 255 * (rescales ? config["rescale_factor"].positive(1.0 / 255) : 1);
  const double offset = rescales && config["rescale_offset"].flag(false) ? 1 : 0;
  for (float& x : mean) x = static_cast<float>((x + offset) / white);
  for (float& x : deviation) x = static_cast<float>(x / white);
  images.bgr = flip.flag(false);
  if (images.bgr) {
    std::ranges::reverse(mean);
    std::ranges::reverse(deviation);
  }
  images.mean = std::move(mean);
  images.deviation = std::move(deviation);
}

}  // namespace

std::vector<float> channel_numbers(const Json& numbers) {
  constexpr double kLargest = 1e6;
  std::vector<float> all;
  for (const Json& number : numbers.items()) {
    if (std::abs(number.number()) > kLargest) number.refuse("on the scale of a pixel");
    all.push_back(static_cast<float>(number.number()));
  }
  if (all.size() != 1 && all.size() != 3) numbers.refuse("one number or three");
  return all;
}

int64_t side_before_crop(int64_t side, double kept) {
  const double scaled = static_cast<double>(side) / std::min(kept, 1.0);
  return static_cast<int64_t>(std::min<double>(scaled, image::kMaxSide));
}

bool is_image_processor(const Json& config) {
  return config.has("image_processor_type") || config.has("image_mean") || config.has("size");
}

std::optional<Sides> read_image_processor(const Json& config, Description& description) {
  read_normalization(config, description.images);
  return read_resizing(config, description);
}

}  // namespace rt::converter
