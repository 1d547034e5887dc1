#include "converter/quantize/error_feedback.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/quantize/matrices.h"
#include "converter/quantize/round_weights.h"

namespace rt::converter {
namespace {

/// Errors go from one band of columns to the later ones in a single product.
constexpr size_t kBand = 32;
/// This many rows are rounded side by side.
constexpr size_t kRows = 256;

/// What the weights of each sign may still add up to, in the two lanes of each run of `headroom`.
class Room {
 public:
  Room(size_t rows, size_t depth, int headroom)
      : headroom_(headroom),
        per_row_(headroom == 0 ? 0 : (depth + headroom_ - 1) / headroom_ * 4),
        left_(rows * per_row_, 128) {}

  /// The integer nearest to `wanted` that weight k of row n can have.
  int take(size_t n, uint32_t k, float wanted) {
    uint8_t unbounded = 127;
    const size_t lane = (k & 2) + (wanted < 0 ? 1 : 0);
    uint8_t& left = headroom_ == 0 ? unbounded : left_[n * per_row_ + k / headroom_ * 4 + lane];
    const auto most = static_cast<float>(std::min<int>(left, 127));
    const auto magnitude = static_cast<int>(std::min(most, std::abs(wanted) + 0.5F));
    left = static_cast<uint8_t>(left - magnitude);
    return wanted < 0 ? -magnitude : magnitude;
  }

 private:
  uint32_t headroom_;
  size_t per_row_;
  std::vector<uint8_t> left_;
};

/// Goes through the columns in this order. `round(n, k, wanted)` settles weight k of row n, and
/// gives the float that it stands for.
template <class Round>
void feed_errors(Matrix<const float> weights, std::span<const uint32_t> order,
                 const float* feedback, const Round& round) {
  const size_t depth = order.size();
  const size_t stride = std::min(kRows, weights.rows);
  // Both are transposed, and have their columns in the given order.
  std::vector<float> errors(depth * stride);
  std::vector<float> carried(kBand * stride);
  for (size_t first = 0; first < weights.rows; first += kRows) {
    const size_t rows = std::min(kRows, weights.rows - first);
    for (size_t i = 0; i < depth; ++i) {
      const size_t begin = i - i % kBand;
      if (i == begin) {
        std::ranges::fill(carried, 0);
        add_products({feedback + begin * depth, std::min(kBand, depth - begin), begin, depth},
                     {errors.data(), begin, rows, stride}, carried.data(), stride);
      }
      float* owed = &carried[(i - begin) * stride];
      for (size_t j = begin; j < i; ++j) {
        const float share = feedback[i * depth + j];
        const float* error = &errors[j * stride];
        for (size_t n = 0; n < rows; ++n) owed[n] += share * error[n];
      }
      for (size_t n = 0; n < rows; ++n) {
        const float weight = weights.data[(first + n) * weights.stride + order[i]];
        errors[i * stride + n] = weight - round(first + n, order[i], weight + owed[n]);
      }
    }
  }
}

}  // namespace

void round_with_feedback(const Constant& weights, const Moments& moments, int headroom,
                         IntegerWeights& rounded) {
  const auto depth = static_cast<size_t>(weights.shape().back());
  const size_t groups = moments.feedback.size() / (depth * depth);
  const std::span<int8_t> values = rounded.values.as<int8_t>();
  std::vector<uint32_t> order(depth);
  std::iota(order.begin(), order.end(), 0);
  for (size_t group = 0; group < groups; ++group) {
    const size_t rows = rounded.scales.size() / groups;
    const size_t first = group * rows;
    Room room(rows, depth, headroom);
    feed_errors({&weights.as<float>()[first * depth], rows, depth, depth}, order,
                &moments.feedback[group * depth * depth], [&](size_t n, uint32_t k, float wanted) {
                  const float scale = rounded.scales[first + n];
                  const int whole = room.take(n, k, wanted / scale);
                  values[(first + n) * depth + k] = static_cast<int8_t>(whole);
                  return static_cast<float>(whole) * scale;
                });
  }
}

lower::BlockWeights fit_blocks(const Constant& weights, const BlockMoments& moments,
                               Choice choice) {
  lower::BlockWeights rounded =
      round_blocks(weights, choice.bits, choice.block, choice.headroom, moments.importance);
  const auto rows = static_cast<size_t>(weights.shape()[0]);
  const auto depth = static_cast<size_t>(weights.shape()[1]);
  const size_t blocks = rounded.scales.size() / rows;
  const std::span<int8_t> values = rounded.values.as<int8_t>();
  Room room(rows, depth, choice.bits == 8 ? choice.headroom : 0);
  const auto round = [&](size_t n, uint32_t k, float wanted) {
    const size_t block = n * blocks + k / static_cast<uint32_t>(choice.block);
    const Grid grid = {rounded.scales[block], static_cast<float>(rounded.zeros[block])};
    const float steps = choice.bits == 4 ? grid.steps(wanted / grid.scale)
                                         : static_cast<float>(room.take(n, k, wanted / grid.scale));
    values[n * depth + k] = static_cast<int8_t>(steps + grid.zero);
    return steps * grid.scale;
  };
  for (const BlockMoments::Group& group : moments.groups) {
    feed_errors({weights.as<float>().data(), rows, depth, depth}, group.columns,
                group.feedback.data(), round);
  }
  return rounded;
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
