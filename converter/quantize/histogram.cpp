#include "converter/quantize/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "converter/ir/layers.h"

namespace rt::converter {
namespace {

constexpr int kMantissaBits = 23;
/// Clipping always errs toward zero, hits the strongest features, and grows on unseen data. So it
/// does more harm than rounding of the same size.
constexpr double kClipPenalty = 16;

struct Bin {
  double centre = 0;
  double count = 0;
};

double squared_error(const std::vector<Bin>& bins, Quantization quantization) {
  const double step = quantization.scale();
  const double low = -quantization.zero_point() * step;
  const double high = low + 255 * step;
  double sum = 0;
  for (const auto& [x, count] : bins) {
    const double clipped = x - std::clamp(x, low, high);
    // Values near 0 round to it. Any other is taken to lie anywhere between two steps.
    const double rounding = std::abs(x) < step / 2 ? x * x : step * step / 12;
    sum += count * (kClipPenalty * clipped * clipped + rounding);
  }
  return sum;
}

}  // namespace

void Histogram::add(std::span<const float> values) {
  std::array<float, 2> reach = {};
  for (const float x : values) {
    if (!is_ordinary(x)) continue;
    reach = {std::max(reach[0], -x), std::max(reach[1], x)};
    const auto bits = std::bit_cast<uint32_t>(x);
    std::unique_ptr<Octave>& octave = octaves_[bits >> kMantissaBits];
    if (!octave) octave = std::make_unique<Octave>();
    ++(*octave)[(bits >> (kMantissaBits - kFractionBits)) % (1 << kFractionBits)];
  }
  for (size_t end = 0; end < 2; ++end) {
    for (float& extreme : extremes_[end]) {
      if (reach[end] > extreme) std::swap(reach[end], extreme);
    }
  }
  ++samples_;
}

Quantization Histogram::best_quantization() const {
  const std::array seen = {-extremes_[0][0], extremes_[1][0]};
  std::vector<Bin> bins;
  for (uint32_t index = 0; index < octaves_.size() << kFractionBits; ++index) {
    const Octave* octave = octaves_[index >> kFractionBits].get();
    const uint64_t count = octave != nullptr ? (*octave)[index % octave->size()] : 0;
    if (count == 0) continue;
    const auto centre =
        std::bit_cast<float>((2 * index + 1) << (kMantissaBits - kFractionBits - 1));
    bins.push_back({std::clamp(centre, seen[0], seen[1]), static_cast<double>(count)});
  }

  // Among as many new samples, one is expected to pass the extreme. The gaps between the furthest
  // samples show by how far, if the tail falls off exponentially. It will pass with as many values
  // as each of those has beyond the last of them.
  constexpr int kTailBins = 8;
  std::array furthest = seen;
  const size_t ranks = std::min(samples_, extremes_[0].size());
  for (size_t end = 0; end < 2 && ranks > 1; ++end) {
    float excess = 0;
    for (size_t i = 0; i < ranks; ++i) excess += extremes_[end][i] - extremes_[end][ranks - 1];
    double values = 0;
    for (const auto& [x, count] : bins) {
      const double reach = end == 0 ? -x : x;
      if (reach > extremes_[end][ranks - 1] && reach <= extremes_[end][0]) values += count;
    }
    values = std::max(values / static_cast<double>(ranks - 1), 1.0);
    for (int i = 0; i < kTailBins && excess > 0; ++i) {
      furthest[end] += std::copysign(excess / static_cast<float>(ranks - 1), seen[end]);
      bins.push_back({furthest[end], values * 0.63 * std::exp(-i)});
    }
  }

  // Each end of the range in turn is tried at ever smaller shares of its extreme.
  constexpr int kRounds = 4;
  constexpr float kShrink = 0.97F;
  std::array best = seen;
  double least = squared_error(bins, quantization_for(seen[0], seen[1]));
  for (int round = 0; round < kRounds; ++round) {
    const size_t end = 1 - round % 2;
    if (seen[end] == 0) continue;
    const double beyond = std::log(furthest[end] / seen[end]) / std::log(kShrink);
    for (auto i = static_cast<int>(beyond); i < 150; ++i) {
      std::array range = best;
      range[end] = seen[end] * static_cast<float>(std::pow(kShrink, i));
      const double error = squared_error(bins, quantization_for(range[0], range[1]));
      if (error < least) {
        least = error;
        best = range;
      }
    }
  }
  return quantization_for(best[0], best[1]);
}

Quantization quantization_for(float min, float max) {
  // Below this a scale's reciprocal, or its product with a weight's scale, would leave the floats.
  constexpr float kLeastScale = 1e-20F;
  if (min == max) return {1, 0};
  const float scale = std::max((max - min) / 255, kLeastScale);
  return {scale, static_cast<int>(std::nearbyint(-min / scale))};
}

}  // namespace rt::converter
