#include "runtime/tool/overlay.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <string>

#include "runtime/tool/font.h"

namespace rt::tool {
namespace {

using Colour = std::array<uint8_t, 3>;

constexpr size_t kLongestName = 32;
constexpr double kLeastListedShare = 0.005;

/// Light enough for black text. Steps of the golden ratio keep the hues of near classes far apart.
Colour colour_of(int class_index) {
  const double hue = 0.33 + 0.6180339887 * class_index;
  Colour colour;
  for (size_t c = 0; c < colour.size(); ++c) {
    const double turn = std::fmod(hue + static_cast<double>(3 - c) / 3, 1.0);
    const double strength = std::clamp(std::abs(6 * turn - 3) - 1, 0.0, 1.0);
    colour[c] = static_cast<uint8_t>(std::lround(80 + 175 * strength));
  }
  return colour;
}

/// The number of the class stands in for a label that the font cannot show.
std::string caption_of(int class_index, std::string_view label, double fraction) {
  const bool legible = !label.empty() && std::ranges::all_of(label, has_glyph);
  const std::string name =
      legible ? std::string(label.substr(0, kLongestName)) : std::to_string(class_index) + ":";
  return name + " " + std::to_string(std::lround(100 * std::clamp(fraction, -1e3, 1e3))) + "%";
}

/// Class 0 is a thing like any other in some data sets, and then has its name.
bool is_background(const Region& region) {
  std::string label(region.label);
  for (char& c : label) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return region.class_index == 0 &&
         (label.empty() || label.find("background") != std::string::npos);
}

/// Lines and letters grow with the photo, and what would leave it is cut off.
class Painter {
 public:
  explicit Painter(io::Photo& photo)
      : photo_(photo), dot_(std::max((photo.width + photo.height + 300) / 700, 1)) {}

  int caption_height() const { return (kGlyphHeight + 2) * dot_; }

  void outline(const Detection& box) {
    const auto left = static_cast<int>(box.left), top = static_cast<int>(box.top);
    const auto right = static_cast<int>(std::ceil(box.right));
    const auto bottom = static_cast<int>(std::ceil(box.bottom));
    const int line = std::min({dot_ + 1, right - left, bottom - top});
    const Colour colour = colour_of(box.class_index);
    fill(left, top, right - left, line, colour);
    fill(left, bottom - line, right - left, line, colour);
    fill(left, top, line, bottom - top, colour);
    fill(right - line, top, line, bottom - top, colour);
  }

  /// It moves left as far as it must to stay whole.
  void caption(int left, int top, const std::string& text, const Colour& colour) {
    const int advance = (kGlyphWidth + 1) * dot_;
    const int width = static_cast<int>(text.size()) * advance + dot_;
    left = std::max(std::min(left, photo_.width - width), 0);
    fill(left, top, width, caption_height(), colour);
    for (const char letter : text) {
      for (int y = 0; y < kGlyphHeight; ++y) {
        for (int x = 0; x < kGlyphWidth; ++x) {
          if (!is_inked(letter, x, y)) continue;
          fill(left + (x + 1) * dot_, top + (y + 1) * dot_, dot_, dot_, {0, 0, 0});
        }
      }
      left += advance;
    }
  }

  /// Adds a line to the list in the top left corner, which may take half of the height.
  void list(const std::string& text, const Colour& colour) {
    if (listed_ + caption_height() > photo_.height / 2) return;
    caption(0, listed_, text, colour);
    listed_ += caption_height();
  }

 private:
  void fill(int left, int top, int width, int height, const Colour& colour) {
    for (int y = std::max(top, 0); y < std::min(top + height, photo_.height); ++y) {
      for (int x = std::max(left, 0); x < std::min(left + width, photo_.width); ++x) {
        std::ranges::copy(colour, &photo_.pixels[3 * (static_cast<size_t>(y) * photo_.width + x)]);
      }
    }
  }

  io::Photo& photo_;
  int dot_;
  int listed_ = 0;
};

void tint(const Answer& answer, io::Photo& photo) {
  std::vector<std::optional<Colour>> tints(size_t{kNoClass} + 1);
  tints[kNoClass] = Colour{0, 0, 0};
  for (const Region& region : answer.regions) {
    if (!is_background(region)) tints[region.class_index] = colour_of(region.class_index);
  }
  for (size_t i = 0; i < answer.mask.size(); ++i) {
    const std::optional<Colour>& colour = tints[answer.mask[i]];
    for (size_t c = 0; colour && c < colour->size(); ++c) {
      uint8_t& value = photo.pixels[3 * i + c];
      value = static_cast<uint8_t>((value + (*colour)[c]) / 2);
    }
  }
}

}  // namespace

void draw_overlay(const Answer& answer, io::Photo& photo) {
  Painter painter(photo);
  for (const Prediction& entry : answer.classes) {
    painter.list(caption_of(entry.class_index, entry.label, static_cast<double>(entry.probability)),
                 {255, 255, 255});
  }

  // No line crosses a caption, and the caption of a better box covers that of a worse one.
  for (const Detection& box : answer.boxes) painter.outline(box);
  for (auto box = answer.boxes.rbegin(); box != answer.boxes.rend(); ++box) {
    painter.caption(static_cast<int>(box->left),
                    std::max(static_cast<int>(box->top) - painter.caption_height(), 0),
                    caption_of(box->class_index, box->label, static_cast<double>(box->probability)),
                    colour_of(box->class_index));
  }

  if (answer.task == Task::Segment) tint(answer, photo);
  for (const Region& region : answer.regions) {
    const double share =
        static_cast<double>(region.pixels) / static_cast<double>(answer.mask.size());
    if (is_background(region) || share < kLeastListedShare) continue;
    painter.list(caption_of(region.class_index, region.label, share),
                 colour_of(region.class_index));
  }
}

}  // namespace rt::tool
