#include "converter/measure/transcript.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

#include "converter/ir/layers.h"

namespace rt::converter {
namespace {

constexpr size_t kDraws = 32;
/// An alignment may move a token by this many frames. The limit also keeps the work linear.
constexpr size_t kMostShift = 8;

constexpr ptrdiff_t kFewestTokenClasses = 8;
constexpr double kFewestBlanks = 0.25;
/// In frames, on average.
constexpr double kLongestSpike = 2.5;

std::vector<float> log_softmax_of(std::span<const float> logits, size_t columns) {
  std::vector<float> result(logits.begin(), logits.end());
  for (size_t start = 0; start < result.size(); start += columns) {
    const std::span<float> row = std::span(result).subspan(start, columns);
    const float top = std::ranges::max(row);
    double sum = 0;
    for (const float logit : row) sum += std::exp(logit - top);
    const auto shift = static_cast<float>(std::log(sum));
    for (float& logit : row) logit = logit - top - shift;
  }
  return result;
}

size_t draw_class(std::span<const float> log_softmax, std::mt19937& random) {
  double left = std::ldexp(static_cast<double>(random()), -32);
  for (size_t i = 0; i < log_softmax.size(); ++i) {
    left -= std::exp(log_softmax[i]);
    if (left < 0) return i;
  }
  return std::ranges::max_element(log_softmax) - log_softmax.begin();
}

double log_of_sum(double a, double b) {
  const auto [less, more] = std::minmax(a, b);
  return std::isinf(less) ? more : more + std::log1p(std::exp(less - more));
}

/// One sequence of frames, be it with the batch first or second.
bool is_sequence(const Constant& logits) {
  const Shape& shape = logits.shape();
  return shape.rank() == 3 && std::min(shape[0], shape[1]) == 1 && shape[2] > 0 &&
         std::ranges::all_of(logits.as<float>(), is_ordinary);
}

}  // namespace

std::optional<size_t> find_blank(std::span<const Constant> logits) {
  if (!std::ranges::all_of(logits, is_sequence)) return std::nullopt;
  const auto columns = static_cast<size_t>(logits[0].shape().back());
  std::vector<double> frames(columns);
  std::vector<double> runs(columns);
  for (const Constant& tensor : logits) {
    if (tensor.shape().back() != logits[0].shape().back()) return std::nullopt;
    size_t last = columns;
    for (auto rest = tensor.as<float>(); !rest.empty(); rest = rest.subspan(columns)) {
      const size_t best = std::ranges::max_element(rest.first(columns)) - rest.begin();
      frames[best] += 1;
      if (std::exchange(last, best) != best) runs[best] += 1;
    }
  }
  const size_t blank = std::ranges::max_element(frames) - frames.begin();
  const double all = std::reduce(frames.begin(), frames.end());
  const double spikes = std::reduce(runs.begin(), runs.end()) - runs[blank];
  if (std::ssize(runs) - std::ranges::count(runs, 0) <= kFewestTokenClasses ||
      frames[blank] < kFewestBlanks * all || all - frames[blank] > kLongestSpike * spikes) {
    return std::nullopt;
  }
  return blank;
}

Transcripts::Transcripts(const Constant& logits, size_t blank)
    : columns_(logits.shape().back()), draws_(kDraws) {
  const std::vector<float> log_softmax = log_softmax_of(logits.as<float>(), columns_);
  std::mt19937 random(columns_);
  for (Draw& draw : draws_) {
    draw.classes = {blank};
    size_t last = blank;
    for (size_t start = 0; start < log_softmax.size(); start += columns_) {
      const size_t drawn = draw_class(std::span(log_softmax).subspan(start, columns_), random);
      if (drawn != blank && drawn != last) draw.classes.insert(draw.classes.end(), {drawn, blank});
      draw.states.push_back(draw.classes.size() - (drawn == blank ? 1 : 2));
      last = drawn;
    }
    draw.log_probability = log_probability(draw, log_softmax);
  }
}

/// By CTC's forward algorithm, on the states near those that were drawn.
double Transcripts::log_probability(const Draw& draw, std::span<const float> log_softmax) const {
  const size_t frames = draw.states.size();
  const size_t count = draw.classes.size();
  std::vector<double> sums(count, -std::numeric_limits<double>::infinity());
  sums[0] = 0;
  size_t low = 0;
  for (size_t frame = 0; frame < frames; ++frame) {
    const size_t high = frame + kMostShift < frames ? draw.states[frame + kMostShift] : count - 1;
    const size_t first = frame >= kMostShift ? draw.states[frame - kMostShift] : 0;
    // From the last state down, so that each reads the sums of the frame before.
    for (size_t state = high + 1; state-- > first;) {
      double sum = sums[state];
      if (state > low) sum = log_of_sum(sum, sums[state - 1]);
      if (state > low + 1 && draw.classes[state] != draw.classes[state - 2]) {
        sum = log_of_sum(sum, sums[state - 2]);
      }
      sums[state] = sum + log_softmax[frame * columns_ + draw.classes[state]];
    }
    low = first;
  }
  return count > low + 1 ? log_of_sum(sums[count - 1], sums[count - 2]) : sums.back();
}

/// The mean of the log ratios is the divergence, but among few draws it may well be negative. This
/// function of them never is, and has the same mean where they are small.
double Transcripts::divergence(std::span<const float> logits) const {
  const std::vector<float> log_softmax = log_softmax_of(logits, columns_);
  double sum = 0;
  for (const Draw& draw : draws_) {
    const double ratio = std::abs(draw.log_probability - log_probability(draw, log_softmax));
    sum += ratio + std::expm1(-ratio);
  }
  return sum / kDraws;
}

double Transcripts::length() const {
  size_t tokens = 0;
  for (const Draw& draw : draws_) tokens += draw.classes.size() / 2;
  return static_cast<double>(tokens) / kDraws;
}

}  // namespace rt::converter
