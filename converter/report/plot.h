#pragma once

#include <functional>
#include <string>

#include "converter/report/html.h"

namespace rt::converter::report {

/// An SVG chart of columns that are numbered from 0, against values from 0.
class Plot {
 public:
  /// The size is in pixels at the page's full width. The values reach at least to `most`.
  Plot(double width, double height, size_t columns, double most);

  /// Covers the columns from `first` to `last`, and the values from `low` to `high`. It can be
  /// seen however small it is, and is cut off at the top.
  Html box(size_t first, size_t last, double low, double high, std::string_view colour,
           const Html& tooltip = {}) const;
  /// A dashed line across the chart.
  Html level(double value, std::string_view label) const;
  /// The shapes over a grid. `label` words a value.
  Html draw(const Html& shapes, std::string_view title, std::string_view column_noun,
            const std::function<std::string(double)>& label) const;

 private:
  double x(double column) const;
  double y(double value) const;

  double width_, height_;
  size_t columns_;
  double top_;
};

}  // namespace rt::converter::report
