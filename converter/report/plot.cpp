#include "converter/report/plot.h"

#include <algorithm>
#include <cmath>

namespace rt::converter::report {
namespace {

constexpr double kLeft = 64, kRight = 12, kAbove = 10, kBelow = 38;
constexpr double kLeastPixels = 0.8;

/// 1, 2 or 5 times a power of ten, of which at most `count` fit in the span.
double round_step(double span, int count) {
  const double power = std::pow(10, std::floor(std::log10(span / count)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * count >= span) return factor * power;
  }
  return 10 * power;
}

}  // namespace

Plot::Plot(double width, double height, size_t columns, double most)
    : width_(width),
      height_(height),
      columns_(std::max<size_t>(columns, 1)),
      top_(most > 0 ? 1.08 * std::clamp(most, 1e-30, 1e30) : 1) {}

double Plot::x(double column) const {
  return kLeft + (width_ - kLeft - kRight) * column / static_cast<double>(columns_);
}

double Plot::y(double value) const {
  return kAbove + (height_ - kAbove - kBelow) * (value < top_ ? 1 - value / top_ : 0);
}

Html Plot::box(size_t first, size_t last, double low, double high, std::string_view colour,
               const Html& tooltip) const {
  const double left = x(static_cast<double>(first));
  const double wide = x(static_cast<double>(last + 1)) - left;
  const double tall = y(low) - y(high);
  // Neighbours are parted by a gap where there is room for one.
  const double width = std::max(wide > 4 ? wide - 1.5 : wide, kLeastPixels);
  const double height = std::max(tall > 4 ? tall - 0.7 : tall, kLeastPixels);
  return html("<rect class='{}' x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}'>{}</rect>\n",
              colour, left + (wide - width) / 2, y(low) - height, width, height,
              tooltip.markup.empty() ? Html() : html("<title>{}</title>", tooltip));
}

Html Plot::level(double value, std::string_view label) const {
  return html(
      "<path class='level' d='M{0} {2:.1f}H{1}'/>"
      "<text class='level' x='{1}' y='{2:.1f}' dy='-5' text-anchor='end'>{3}</text>",
      kLeft, width_ - kRight, y(value), label);
}

Html Plot::draw(const Html& shapes, std::string_view title, std::string_view column_noun,
                const std::function<std::string(double)>& label) const {
  Html grid;
  const double step = round_step(top_, 6);
  for (int i = 0; i * step <= top_; ++i) {
    grid += html(
        "<path class='grid' d='M{0} {2:.1f}H{1}'/>"
        "<text x='{0}' y='{2:.1f}' dx='-8' dy='4' text-anchor='end'>{3}</text>",
        kLeft, width_ - kRight, y(i * step), label(i * step));
  }
  const auto stride =
      static_cast<size_t>(std::max(round_step(static_cast<double>(columns_), 12), 1.0));
  for (size_t column = 0; column < columns_; column += stride) {
    grid += html("<text x='{:.1f}' y='{}' text-anchor='middle'>{}</text>",
                 x(static_cast<double>(column) + 0.5), y(0) + 16, column);
  }
  return html(
      "<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>{}"
      "<text x='{}' y='{}' text-anchor='middle'>{}</text>\n{}</svg>",
      width_, height_, title, grid, (kLeft + width_ - kRight) / 2, height_ - 4, column_noun,
      shapes);
}

}  // namespace rt::converter::report
