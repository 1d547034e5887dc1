#include "converter/measure/output_error.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>

#include "converter/ir/layers.h"

namespace rt::converter {
namespace {

/// A variance from fewer values is too much a matter of chance to divide by.
constexpr double kFewestValues = 8;
/// The share of rows that are taken to be close calls.
constexpr double kCloseCalls = 0.25;
/// A logit this far below the best one has no probability that float can show.
constexpr float kHopeless = 20;

constexpr int64_t kBoxLength = 4;
/// The weight of a box that is surely background. Where nothing is found, all boxes count alike.
constexpr double kLeastBoxWeight = 1e-4;
/// However few rows of a detector find something, this share of them is taken to. With less, DETR
/// takes half as long again, to keep one more box in a hundred.
constexpr double kFewestFinds = 1.0 / 3;
/// A row with this divergence has changed its find. Two rows may swap theirs for the least cause,
/// and if that counted in full, chance would decide between plans.
constexpr double kChangedFind = 0.1;
/// A coordinate with this error has lost its box, and a greater one does no more harm. At the
/// default bound, that lets 2.6% of the boxes be lost along one axis.
constexpr double kLostBox = 0.125;

using Row = std::span<const float>;

struct Channel {
  double count = 0, sum = 0, squares = 0;
  float min = INFINITY, max = -INFINITY;

  void add(float x) {
    count += 1;
    sum += x;
    squares += double{x} * x;
    min = std::min(min, x);
    max = std::max(max, x);
  }
  double variance() const {
    return min < max ? std::max(squares - sum * sum / count, 0.0) / count : 0;
  }
  bool is_probability() const { return min >= 0 && max <= 1; }
};

/// Calls `visit(channel, index)` for each finite element.
template <class Visit>
void for_each_element(const Constant& tensor, size_t axis, const Visit& visit) {
  const Row values = tensor.as<float>();
  const auto count = static_cast<size_t>(tensor.shape().elements(axis, axis + 1));
  const auto run = static_cast<size_t>(tensor.shape().elements(axis + 1));
  for (size_t i = 0, channel = 0; i < values.size();
       channel = channel + 1 < count ? channel + 1 : 0) {
    for (const size_t end = i + run; i < end; ++i) {
      if (is_ordinary(values[i])) visit(channel, i);
    }
  }
}

/// The tensors must be equally long on the axis.
std::vector<Channel> channels_along(std::span<const Constant> tensors, size_t axis) {
  std::vector<Channel> channels(tensors[0].shape().elements(axis, axis + 1));
  for (const Constant& tensor : tensors) {
    const Row values = tensor.as<float>();
    for_each_element(tensor, axis, [&](size_t c, size_t i) { channels[c].add(values[i]); });
  }
  return channels;
}

bool is_fixed(std::span<const Constant> tensors, size_t axis) {
  return std::ranges::all_of(tensors, [&](const Constant& tensor) {
    return tensor.shape()[axis] == tensors[0].shape()[axis];
  });
}

/// Channels that hardly moved would otherwise decide the figure, though nobody looks at them. So
/// classes that never came up are left out, and any other channel is taken to vary at least a part
/// as much as the typical one.
std::vector<double> weights_of(const std::vector<Channel>& channels) {
  float widest = 0;
  std::vector<double> variances;
  for (const Channel& channel : channels) {
    if (channel.is_probability()) {
      widest = std::max(widest, channel.max - channel.min);
    } else {
      variances.push_back(channel.variance());
    }
  }
  std::ranges::sort(variances);
  const double least = variances.empty() ? 0 : variances[(variances.size() - 1) / 2] / 4;

  std::vector<double> weights;
  for (const Channel& channel : channels) {
    const bool probability = channel.is_probability();
    const double variance = std::max(channel.variance(), probability ? 0 : least);
    const bool silent = probability && channel.max - channel.min < widest / 4;
    weights.push_back(silent || variance == 0 || channel.count < kFewestValues ? 0 : 1 / variance);
  }
  const auto counted = std::ssize(weights) - std::ranges::count(weights, 0);
  for (double& weight : weights) weight /= static_cast<double>(std::max<ptrdiff_t>(counted, 1));
  return weights;
}

/// A variance that is lost in the rounding of floats is not held against them.
double weight_of_whole(const Channel& all) {
  return 1 / std::max({all.variance(), 1e-10 * all.squares / std::max(all.count, 1.0), 1e-60});
}

/// The KL divergence, and what it would be between the two best classes if they were tied.
std::pair<double, double> divergences(Row expected, Row actual, size_t best) {
  const float top = std::ranges::max(actual);
  double sum = 0;
  double other_sum = 0;
  double gap = 0;
  size_t second = best == 0 ? 1 : 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const float a = expected[i] - expected[best];
    const float b = actual[i] - top;
    if (i != best && expected[i] > expected[second]) second = i;
    if (!(b < -kHopeless)) other_sum += std::exp(b);
    if (!(a > -kHopeless)) continue;
    const double probability = std::exp(a);
    sum += probability;
    gap += probability * (a - b);
  }
  const double plain = gap / sum + std::log(other_sum / sum);
  if (!is_ordinary(expected[second])) return {plain, 0};
  const double lead = (actual[best] - expected[best]) - (actual[second] - expected[second]);
  return {plain, std::log(std::cosh(lead / 2))};
}

double cosine_distance(Row a, Row b) {
  const auto dot = [](Row x, Row y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0, std::plus(),
                              [](double p, double q) { return p * q; });
  };
  const double lengths = std::sqrt(dot(a, a) * dot(b, b));
  if (lengths == 0) return std::ranges::equal(a, b) ? 0 : 1;
  return 1 - dot(a, b) / lengths;
}

void compare_rows(const Constant& tensor, Row values, OutputKind kind, double share_of_finds,
                  Difference& difference) {
  const auto length = static_cast<size_t>(tensor.shape().back());
  double rows = 0;
  double errors = 0;
  double of_finds = 0;
  double if_tied = 0;
  double agreed = 0;
  for (size_t start = 0; start < values.size(); start += length) {
    const Row expected = tensor.as<float>().subspan(start, length);
    const Row actual = values.subspan(start, length);
    const size_t best = std::ranges::max_element(expected) - expected.begin();
    if (kind == OutputKind::Scores ? !is_ordinary(expected[best]) || length < 2
                                   : !std::ranges::all_of(expected, is_ordinary)) {
      continue;
    }
    rows += 1;
    const auto [error, tied] = kind == OutputKind::Scores
                                   ? divergences(expected, actual, best)
                                   : std::pair(cosine_distance(expected, actual), 0.0);
    errors += error;
    of_finds += std::min(error, kChangedFind);
    if_tied += tied;
    agreed += actual[best] == std::ranges::max(actual) ? 1 : 0;
  }
  difference.error =
      rows == 0 ? 0 : std::max({errors, of_finds / share_of_finds, kCloseCalls * if_tied}) / rows;
  difference.agreement = rows == 0 ? 1 : agreed / rows;
  difference.rows = rows;
}

std::vector<Row> rows_of(const Constant& tensor) {
  const auto length = static_cast<size_t>(tensor.shape().back());
  std::vector<Row> rows;
  for (size_t start = 0; start < tensor.elements(); start += length) {
    rows.push_back(tensor.as<float>().subspan(start, length));
  }
  return rows;
}

bool has_box_for_each_row(const Constant& boxes, const Constant& scores) {
  Shape shape = scores.shape();
  if (shape.rank() < 3) return false;
  shape[shape.rank() - 1] = kBoxLength;
  return boxes.shape() == shape && std::ranges::all_of(scores.as<float>(), is_ordinary);
}

/// The class that is best in most rows of logits, if there is one.
std::optional<size_t> find_background(std::span<const Constant> scores) {
  std::vector<size_t> wins(scores[0].shape().back());
  for (const Constant& tensor : scores) {
    for (const Row row : rows_of(tensor)) ++wins[std::ranges::max_element(row) - row.begin()];
  }
  const auto most = std::ranges::max_element(wins);
  if (wins.empty() || 2 * *most <= std::reduce(wins.begin(), wins.end())) return std::nullopt;
  return most - wins.begin();
}

double bounded(double error) { return error < kWorstError ? std::max(error, 0.0) : kWorstError; }

}  // namespace

ExpectedOutput::ExpectedOutput(std::vector<Constant> tensors, OutputKind kind)
    : tensors_(std::move(tensors)), kind_(kind) {
  const Shape& shape = tensors_[0].shape();
  const Channel all = channels_along(tensors_, shape.rank())[0];
  count_ = all.count;
  varies_ = count_ > 0 && std::ranges::any_of(tensors_, [&](const Constant& other) {
              return !std::ranges::equal(other.as<float>(), tensors_[0].as<float>());
            });
  divisions_.push_back({shape.rank(), {weight_of_whole(all)}});
  for (size_t axis = 0; kind == OutputKind::Values && axis < shape.rank(); ++axis) {
    if (shape[axis] < 2 || !is_fixed(tensors_, axis)) continue;
    divisions_.push_back({axis, weights_of(channels_along(tensors_, axis))});
  }
}

void ExpectedOutput::pair_with_scores(ExpectedOutput& scores) {
  if (kind_ != OutputKind::Values || scores.kind_ != OutputKind::Scores || !box_weights_.empty() ||
      !std::ranges::equal(tensors_, scores.tensors_, has_box_for_each_row) ||
      !is_fixed(scores.tensors_, tensors_[0].shape().rank() - 1)) {
    return;
  }
  const std::optional<size_t> background = find_background(scores.tensors_);
  if (!background) return;
  double sum = 0;
  double count = 0;
  for (const Constant& tensor : scores.tensors_) {
    std::vector<double>& weights = box_weights_.emplace_back();
    for (const Row row : rows_of(tensor)) {
      double odds = 0;
      for (const float logit : row) odds += std::exp(double{logit} - row[*background]);
      const double found = 1 - 1 / odds;
      sum += weights.emplace_back(std::max(found * found, kLeastBoxWeight));
      count += 1;
    }
  }
  for (std::vector<double>& weights : box_weights_) {
    for (double& weight : weights) weight *= count / sum;
  }
  scores.share_of_finds_ = std::max(sum / count, kFewestFinds);
}

void ExpectedOutput::try_as_transcripts() {
  if (kind_ != OutputKind::Scores || share_of_finds_) return;
  const std::optional<size_t> blank = find_blank(tensors_);
  if (!blank) return;
  for (const Constant& tensor : tensors_) {
    tokens_ += transcripts_.emplace_back(tensor, *blank).length();
  }
  tokens_ = std::max(tokens_ / static_cast<double>(tensors_.size()), 1.0);
}

Difference ExpectedOutput::compare(size_t sample, const TensorView& actual) const {
  const Constant& tensor = tensors_[sample];
  if (actual.shape != tensor.shape()) return {};
  const Row a = tensor.as<float>();
  const Row b = actual.as<float>();
  Difference difference = {.error = 0};
  for (const Division& division : divisions_) {
    double sum = 0;
    double of_boxes = 0;
    double count = 0;
    const auto channels = static_cast<double>(division.weights.size());
    for_each_element(tensor, division.axis, [&](size_t channel, size_t i) {
      const double gap = double{a[i]} - b[i];
      const double error = division.weights[channel] * gap * gap;
      sum += error;
      count += 1;
      if (box_weights_.empty()) return;
      of_boxes += box_weights_[sample][i / kBoxLength] * std::min(error * channels, kLostBox);
    });
    const double squared = bounded(sum * channels / std::max(count, 1.0));
    if (&division == divisions_.data()) difference.squared = squared;
    difference.error =
        std::max(difference.error,
                 box_weights_.empty() ? squared : bounded(of_boxes / std::max(count, 1.0)));
  }
  if (kind_ != OutputKind::Values)
    compare_rows(tensor, b, kind_, share_of_finds_.value_or(1), difference);
  if (has_transcripts()) difference.error = transcripts_[sample].divergence(b) / tokens_;
  difference.error = bounded(difference.error);
  return difference;
}

bool finds_too_little(std::span<const Constant> tensors) {
  constexpr size_t kEnoughFinds = 8;
  const Shape& shape = tensors[0].shape();
  // The classes lie along the shortest axis.
  size_t axis = shape.rank();
  for (size_t i = 0; i < shape.rank(); ++i) {
    const bool shorter = axis == shape.rank() || shape[i] < shape[axis];
    if (shape[i] > 1 && shorter && is_fixed(tensors, i)) axis = i;
  }
  const std::vector<Channel> usual = channels_along(tensors, axis);
  const auto is_rare = [](const Channel& channel) {
    return channel.is_probability() && channel.min < channel.max &&
           channel.sum < 0.2 * channel.count;
  };
  if (std::ranges::none_of(usual, is_rare)) return false;
  const auto finds = static_cast<size_t>(std::ranges::count_if(tensors, [&](const Constant& one) {
    const std::vector<Channel> own = channels_along({&one, 1}, axis);
    for (size_t i = 0; i < own.size(); ++i) {
      if (is_rare(usual[i]) && own[i].max > 0.5F) return true;
    }
    return false;
  }));
  // Beside scores there may be a box. Beside more, they are features that happen to be small.
  const auto others = std::ranges::count_if(usual, std::not_fn(&Channel::is_probability));
  return others <= 4 && finds < std::min(kEnoughFinds, tensors.size() / 3);
}

}  // namespace rt::converter
