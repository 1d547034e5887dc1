#include "runtime/tasks/image/preprocessing.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

#include "runtime/core/base/error.h"
#include "runtime/tasks/image/resize.h"

namespace rt::image {
namespace {

/// Removes the prefix if it is there, and tells whether it was.
bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Reads a number such as -0.485. strtof() would follow the app's locale, and not every standard
/// library has from_chars() for floats.
std::optional<float> take_number(std::string_view& text) {
  const double sign = take(text, "-") ? -1 : 1;
  double digits = 0;
  double divisor = 1;
  const auto take_digits = [&](double weight) {
    const size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
    for (size_t i = 0; i < count; ++i, divisor *= weight) digits = digits * 10 + (text[i] - '0');
    text.remove_prefix(count);
    return count > 0;
  };
  if (!take_digits(1) || (take(text, ".") && !take_digits(10))) return std::nullopt;
  if (!(digits / divisor <= std::numeric_limits<float>::max())) return std::nullopt;
  return static_cast<float>(sign * digits / divisor);
}

/// Three, separated by commas.
bool parse_numbers(std::string_view text, std::array<float, 3>& numbers) {
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (i > 0 && !take(text, ",")) return false;
    const std::optional<float> number = take_number(text);
    if (!number) return false;
    numbers[i] = *number;
  }
  return text.empty();
}

}  // namespace

Status parse_resize(std::string_view text, Fit& fit, int64_t& short_side) {
  short_side = 0;
  fit = text == "stretch" ? Fit::Stretch : text == "letterbox" ? Fit::Letterbox : Fit::Crop;
  if (fit != Fit::Crop || text == "crop") return {};
  RT_REQUIRE(take(text, "crop:"), "write crop, crop:SHORT_SIDE, stretch or letterbox");
  const char* end = text.data() + text.size();
  RT_REQUIRE(std::from_chars(end - text.size(), end, short_side).ptr == end && short_side >= 1 &&
                 short_side <= kMaxSide,
             "the short side must be from 1 to {}", kMaxSide);
  return {};
}

Result<size_t> find_image_input(const Model& model) {
  const std::optional<std::string_view> name = model.metadata(kInputKey);
  RT_REQUIRE(name,
             "the model does not say how it takes images; convert it with --camera-input, and the "
             "--resize, --mean, --std and --bgr that it was trained with");
  return model.find_input(*name);
}

Result<Preprocessing> read_preprocessing(const Model& model) {
  const auto text = [&](const char* key) { return model.metadata(key).value_or(""); };
  Preprocessing steps;
  bool sound = parse_resize(text(kResizeKey), steps.fit, steps.short_side).ok();
  if (!model.metadata(kCameraKey)) {
    steps.channels_first = text(kLayoutKey) == "chw";
    steps.bgr = text(kOrderKey) == "bgr";
    sound = sound && parse_numbers(text(kMeanKey), steps.mean) &&
            parse_numbers(text(kDeviationKey), steps.deviation);
  }
  if (sound) return steps;
  return error(Code::InvalidModel, "the model's image metadata is damaged; convert it again");
}

}  // namespace rt::image
