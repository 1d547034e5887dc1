// A detector's output on the trial picture, with a row for each candidate.
#pragma once

#include <algorithm>
#include <cmath>

#include "converter/tasks/evidence.h"

namespace rt::converter {

class Table {
 public:
  /// The last two axes, of the first image. A null tensor gives no rows.
  explicit Table(const Constant* tensor, bool transposed = false) : transposed_(transposed) {
    if (tensor == nullptr || tensor->elements() == 0) return;
    const Shape& shape = tensor->shape();
    values_ = tensor->as<float>();
    rows_ = shape[shape.rank() - (transposed ? 1 : 2)];
    columns_ = shape[shape.rank() - (transposed ? 2 : 1)];
  }

  int64_t rows() const { return rows_; }
  float at(int64_t row, int64_t column) const {
    return values_[transposed_ ? column * rows_ + row : row * columns_ + column];
  }

  /// Of the rows for which `holds(row)`.
  template <class Predicate>
  int64_t count(Predicate holds) const {
    int64_t found = 0;
    for (int64_t row = 0; row < rows_; ++row) found += holds(row) ? 1 : 0;
    return found;
  }

  /// Whether the `number` columns from `first` on lie in a range, in all rows.
  bool within(int64_t first, int64_t number, float least, float most) const {
    const auto is_within = [&](int64_t row) {
      for (int64_t c = first; c < first + number; ++c) {
        if (!(at(row, c) >= least && at(row, c) <= most)) return false;
      }
      return true;
    };
    return count(is_within) == rows_;
  }
  bool are_probabilities(int64_t first, int64_t number) const {
    return within(first, number, 0, 1.01F);
  }

  double mean(int64_t column) const {
    double sum = 0;
    for (int64_t row = 0; row < rows_; ++row) sum += at(row, column);
    return sum / static_cast<double>(std::max<int64_t>(rows_, 1));
  }

  /// Whether the column is the greatest in most rows.
  bool leads(int64_t column) const {
    const auto is_greatest = [&](int64_t row) {
      for (int64_t c = 0; c < columns_; ++c) {
        if (c != column && at(row, c) >= at(row, column)) return false;
      }
      return true;
    };
    return 2 * count(is_greatest) > rows_;
  }

  // The rest is about boxes, in the first four columns.

  bool has_boxes() const { return !within(0, 4, 0, 0); }
  /// Whether each can be a top left and a bottom right corner.
  bool are_corners() const {
    return rows_ ==
           count([&](int64_t row) { return at(row, 2) >= at(row, 0) && at(row, 3) >= at(row, 1); });
  }
  /// A box may reach far beyond the picture, but pixels reach further.
  image::Coordinates coordinates() const {
    constexpr float kMostFraction = 8;
    return within(0, 4, -kMostFraction, kMostFraction) ? image::Coordinates::Fractions
                                                       : image::Coordinates::Pixels;
  }

 private:
  std::span<const float> values_;
  bool transposed_;
  int64_t rows_ = 0, columns_ = 0;
};

}  // namespace rt::converter
