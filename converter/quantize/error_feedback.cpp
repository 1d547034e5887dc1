#include "converter/quantize/error_feedback.h"

#include <algorithm>
#include <cmath>

#include "converter/quantize/matrices.h"

namespace rt::converter {
namespace {

/// Errors go from one band of columns to the later ones in a single product. It is a multiple of
/// every headroom.
constexpr size_t kBand = 32;

/// What the weights of each sign may still add up to in the two lanes of a run of `headroom`.
class Room {
 public:
  explicit Room(size_t headroom) : headroom_(headroom) {}

  /// The integer nearest to `wanted` that weight k can have.
  int take(size_t k, float wanted) {
    if (headroom_ == 0 || k % headroom_ == 0) left_.fill(128);
    int& left = left_[(k & 2) + (wanted < 0 ? 1 : 0)];
    const auto most = static_cast<float>(std::min(left, 127));
    const auto magnitude = static_cast<int>(std::min(most, std::abs(wanted) + 0.5F));
    left -= magnitude;
    return wanted < 0 ? -magnitude : magnitude;
  }

 private:
  size_t headroom_;
  std::array<int, 4> left_{};
};

void round_group(Matrix<const float> weights, const float* feedback, const float* scales,
                 int headroom, int8_t* out) {
  const size_t depth = weights.columns;
  std::vector<float> errors(weights.rows * depth);
  std::vector<float> carried(weights.rows * kBand);
  for (size_t begin = 0; begin < depth; begin += kBand) {
    const size_t end = std::min(begin + kBand, depth);
    std::ranges::fill(carried, 0);
    add_row_products({errors.data(), weights.rows, begin, depth},
                     {feedback + begin * depth, end - begin, begin, depth}, carried.data(), kBand);
    for (size_t n = 0; n < weights.rows; ++n) {
      Room room(headroom);
      float* error = &errors[n * depth];
      for (size_t k = begin; k < end; ++k) {
        const float weight = weights.data[n * depth + k];
        float wanted = weight + carried[n * kBand + k - begin];
        for (size_t j = begin; j < k; ++j) wanted += error[j] * feedback[k * depth + j];
        const int whole = room.take(k, wanted / scales[n]);
        out[n * depth + k] = static_cast<int8_t>(whole);
        error[k] = weight - static_cast<float>(whole) * scales[n];
      }
    }
  }
}

}  // namespace

void round_with_feedback(const Constant& weights, const Moments& moments, int headroom,
                         IntegerWeights& rounded) {
  const auto depth = static_cast<size_t>(weights.shape().back());
  const size_t groups = moments.feedback.size() / (depth * depth);
  for (size_t group = 0; group < groups; ++group) {
    const size_t rows = rounded.scales.size() / groups;
    const size_t first = group * rows;
    round_group({&weights.as<float>()[first * depth], rows, depth, depth},
                &moments.feedback[group * depth * depth], &rounded.scales[first], headroom,
                &rounded.values.as<int8_t>()[first * depth]);
  }
}

Constant lost_bias(const Constant& weights, const Moments& moments, const IntegerWeights& rounded) {
  const auto depth = static_cast<size_t>(weights.shape().back());
  const size_t rows_per_group = weights.elements() / moments.means.size();
  const std::span<const float> real = weights.as<float>();
  const std::span<const int8_t> whole = rounded.values.as<int8_t>();
  std::vector<float> lost;
  for (size_t n = 0; n < rounded.scales.size(); ++n) {
    const float* means = &moments.means[n / rows_per_group * depth];
    double sum = 0;
    for (size_t k = 0, i = n * depth; k < depth; ++k, ++i) {
      sum += (real[i] - static_cast<float>(whole[i]) * rounded.scales[n]) * means[k];
    }
    lost.push_back(static_cast<float>(sum));
  }
  return {{std::ssize(lost)}, lost};
}

}  // namespace rt::converter
