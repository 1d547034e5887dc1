#include "converter/quantize/output_error.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "converter/quantize/masks.h"

namespace rt::converter {
namespace {

/// A deviation from fewer values is too much a matter of chance to divide by.
constexpr double kFewestValues = 8;
/// A feature that stands out further is an outlier, not a winning class.
constexpr double kHighestPeak = 6;

struct Channel {
  double count = 0, sum = 0, squares = 0, noise = 0;
  /// As `squares` and `noise`, with each value weighted by its square.
  double high_squares = 0, high_noise = 0;
  float min = INFINITY, max = -INFINITY;

  void add(float expected, float actual) {
    // What a mask hides is not compared.
    if (!is_ordinary(expected)) return;
    const double difference = double{actual} - expected;
    count += 1;
    sum += expected;
    squares += double{expected} * expected;
    noise += difference * difference;
    const double weight = std::pow(std::max(expected, actual), 2);
    high_squares += weight * weight;
    high_noise += weight * difference * difference;
    min = std::min(min, expected);
    max = std::max(max, expected);
  }
  /// Like `noise`, a sum over the values.
  double variation() const { return min < max ? std::max(squares - sum * sum / count, 0.0) : 0; }
  bool is_probability() const { return min >= 0 && max <= 1; }
  /// The square of the number of deviations that an error is measured in.
  double unit(double peak) const { return is_probability() ? 0.25 : peak * peak; }
};

/// An axis past the rank gives one channel for the whole tensor.
std::vector<Channel> channels_along(std::span<const OutputPair> pairs, size_t axis) {
  std::vector<Channel> channels;
  for (const auto& [expected, actual] : pairs) {
    const Shape& shape = expected->shape();
    const auto count = static_cast<size_t>(shape.elements(axis, axis + 1));
    const auto run = static_cast<size_t>(shape.elements(axis + 1));
    channels.resize(std::max(channels.size(), count));
    const std::span<const float> a = expected->as<float>();
    const std::span<const float> b = actual->as<float>();
    for (size_t i = 0; i < a.size(); ++i) channels[i / run % count].add(a[i], b[i]);
  }
  return channels;
}

/// Of the squared errors. Channels that hardly moved would otherwise decide it, though nobody looks
/// at them: so classes that never came up are left out, and any other channel is taken to vary at
/// least a part as much as the typical one.
double mean_over_channels(std::vector<Channel> channels, double peak) {
  std::erase_if(channels, [](const Channel& channel) { return channel.count < kFewestValues; });
  float widest = 0;
  std::vector<double> variations;
  for (const Channel& channel : channels) {
    if (channel.is_probability()) {
      widest = std::max(widest, channel.max - channel.min);
    } else {
      variations.push_back(channel.variation());
    }
  }
  std::ranges::sort(variations);
  const double least = variations.empty() ? 0 : variations[(variations.size() - 1) / 2] / 4;

  double sum = 0;
  double count = 0;
  for (const Channel& channel : channels) {
    const bool probability = channel.is_probability();
    const double variation = std::max(channel.variation(), probability ? 0 : least);
    const bool silent = probability && channel.max - channel.min < std::max(widest / 4, 0.1F);
    if (silent || variation == 0) continue;
    // The few high scores would be lost among the many low ones.
    const double of_high = probability ? channel.high_noise / channel.high_squares : 0;
    sum += std::max(channel.noise / variation / channel.unit(peak), of_high);
    count += 1;
  }
  return count == 0 ? 0 : sum / count;
}

double over_whole_tensor(const Channel& all, double peak) {
  if (all.noise == 0) return 0;
  // Values that are few, or that hardly vary, are measured against their size.
  const double share = all.count < kFewestValues ? 1 : 1e-4;
  const double variation = std::max(all.variation(), share * all.squares);
  return all.noise / variation / all.unit(peak);
}

/// The last axis, but in a map the one of the second and the last that is least like the height.
size_t feature_axis(const Shape& shape) {
  if (shape.rank() < 4) return shape.rank() - 1;
  const auto unlike_height = [&](size_t axis) {
    return std::abs(std::log(static_cast<double>(shape[axis]) / static_cast<double>(shape[2])));
  };
  return unlike_height(1) > unlike_height(shape.rank() - 1) ? 1 : shape.rank() - 1;
}

/// By how many deviations the furthest element of a typical row of features stands out.
double typical_peak(std::span<const OutputPair> pairs) {
  double sum = 0;
  double rows = 0;
  for (const auto& [expected, actual] : pairs) {
    const Shape& shape = expected->shape();
    if (shape.rank() == 0 || expected->elements() == 0) continue;
    const std::span<const float> values = expected->as<float>();
    const size_t axis = feature_axis(shape);
    const auto length = static_cast<size_t>(shape[axis]);
    const auto step = static_cast<size_t>(shape.elements(axis + 1));
    for (size_t index = 0; index < values.size() / length; ++index) {
      Channel row;
      const size_t first = index / step * step * length + index % step;
      for (size_t i = 0; i < length; ++i) row.add(values[first + i * step], 0);
      if (row.variation() == 0) continue;
      const double mean = row.sum / row.count;
      sum += std::max(row.max - mean, mean - row.min) / std::sqrt(row.variation() / row.count);
      rows += 1;
    }
  }
  return rows == 0 ? 1 : std::clamp(sum / rows, 1.0, kHighestPeak);
}

size_t row_length(const Constant& tensor) {
  return tensor.shape().rank() == 0 ? 1 : tensor.shape().back();
}

}  // namespace

double output_error(std::span<const OutputPair> pairs) {
  for (const auto& [expected, actual] : pairs) {
    if (expected->shape() != actual->shape()) return kWorstError;
  }
  const std::vector<Channel> whole = channels_along(pairs, kMaxRank);
  if (!std::isfinite(whole[0].noise)) return kWorstError;
  const double peak = typical_peak(pairs);
  double worst = over_whole_tensor(whole[0], peak);
  const Shape& shape = pairs[0].expected->shape();
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    const auto same_size = [&](OutputPair pair) {
      return pair.expected->shape()[axis] == shape[axis];
    };
    if (shape[axis] < 2 || !std::ranges::all_of(pairs, same_size)) continue;
    worst = std::max(worst, mean_over_channels(channels_along(pairs, axis), peak));
  }
  return std::min(std::sqrt(worst), kWorstError);
}

double top_agreement(std::span<const OutputPair> pairs) {
  double rows = 0;
  double same = 0;
  for (const auto& [expected, actual] : pairs) {
    const size_t length = row_length(*expected);
    const auto top = [&](const Constant* tensor, size_t start) -> ptrdiff_t {
      const std::span<const float> row = tensor->as<float>().subspan(start, length);
      if (length == 1) return row[0] > 0.5F ? 1 : 0;
      return std::ranges::max_element(row) - row.begin();
    };
    for (size_t start = 0; start < expected->elements(); start += length) {
      rows += 1;
      if (expected->shape() == actual->shape() && top(expected, start) == top(actual, start)) {
        same += 1;
      }
    }
  }
  return rows == 0 ? 1 : same / rows;
}

bool finds_too_little(std::span<const OutputPair> pairs) {
  constexpr size_t kEnoughFinds = 8;
  const Shape& shape = pairs[0].expected->shape();
  // The classes lie along the shortest axis.
  size_t axis = kMaxRank;
  for (size_t i = 0; i < shape.rank(); ++i) {
    if (shape[i] > 1 && (axis == kMaxRank || shape[i] < shape[axis])) axis = i;
  }
  const std::vector<Channel> usual = channels_along(pairs, axis);
  const auto is_rare = [](const Channel& channel) {
    return channel.is_probability() && channel.min < channel.max &&
           channel.sum < 0.2 * channel.count;
  };
  if (std::ranges::none_of(usual, is_rare)) return false;
  const auto finds = static_cast<size_t>(std::ranges::count_if(pairs, [&](const OutputPair& pair) {
    const std::vector<Channel> own = channels_along({&pair, 1}, axis);
    for (size_t i = 0; i < own.size(); ++i) {
      if (is_rare(usual[i]) && own[i].max > 0.5F) return true;
    }
    return false;
  }));
  // Beside scores there may be a box. Beside more, they are features that happen to be small.
  const auto others = std::ranges::count_if(usual, std::not_fn(&Channel::is_probability));
  return others <= 4 && finds < std::min(kEnoughFinds, pairs.size() / 3);
}

bool has_classes(std::span<const OutputPair> pairs) {
  return std::ranges::all_of(pairs, [](OutputPair pair) {
    const std::span<const float> values = pair.expected->as<float>();
    const size_t length = row_length(*pair.expected);
    const bool bounded = std::ranges::all_of(values, [](float x) { return x >= 0 && x <= 1; });
    if (length <= 1) return bounded;
    if (pair.expected->shape().rank() <= 2 || values.size() == length) return true;
    const double rows = static_cast<double>(values.size()) / static_cast<double>(length);
    const double total = std::accumulate(values.begin(), values.end(), 0.0);
    return bounded && std::abs(total - rows) <= 1e-3 * rows;
  });
}

}  // namespace rt::converter
