// Headroom bounds the sum of the weights of one sign that meet in one lane; call those a bundle.
// A scale wide enough for a row's worst bundle would waste bits on all the others. So the scale is
// the one with the least expected error, and the few bundles that then overflow are shrunk.
#include "converter/quantize/round_weights.h"

#include <algorithm>
#include <cmath>

namespace rt::converter {
namespace {

constexpr int kLargestWeight = 127;
constexpr int kLargestBundle = 128;
/// Keeps a scale's products and reciprocal among the normal floats.
constexpr float kLeastScale = 1e-16F;

struct Bundle {
  std::array<uint32_t, 8> members{};
  size_t count = 0;
  float magnitude = 0;
};

std::vector<Bundle> find_bundles(std::span<const float> row, size_t headroom) {
  if (headroom == 0) return {};
  std::vector<Bundle> bundles((row.size() + headroom - 1) / headroom * 4);
  for (size_t k = 0; k < row.size(); ++k) {
    Bundle& bundle = bundles[k / headroom * 4 + (k & 2) + (row[k] < 0 ? 1 : 0)];
    bundle.members[bundle.count++] = static_cast<uint32_t>(k);
    bundle.magnitude += std::abs(row[k]);
  }
  return bundles;
}

float choose_scale(std::span<const float> row, const std::vector<Bundle>& bundles) {
  // Shrinking always errs toward zero, so it does more harm than rounding of the same size.
  constexpr double kShrinkPenalty = 4;
  float least = 0;
  for (const float w : row) least = std::max(least, std::abs(w) / kLargestWeight);
  if (least == 0) return 1;
  least = std::max(least, kLeastScale);

  float scale = least;
  for (const Bundle& bundle : bundles) scale = std::max(scale, bundle.magnitude / kLargestBundle);
  const auto error = [&](double step) {
    double sum = static_cast<double>(row.size()) * step * step / 12;
    for (const Bundle& bundle : bundles) {
      const double excess = bundle.magnitude - kLargestBundle * step;
      if (excess > 0) sum += kShrinkPenalty * excess * excess / static_cast<double>(bundle.count);
    }
    return sum;
  };
  // The error is convex in the scale.
  while (scale * 0.98F >= least && error(scale * 0.98F) < error(scale)) scale *= 0.98F;
  return scale;
}

void shrink(const Bundle& bundle, std::span<const float> row, float scale, std::span<int8_t> out) {
  const auto members = std::span(bundle.members).first(bundle.count);
  int sum = 0;
  for (const uint32_t k : members) sum += std::abs(out[k]);
  for (; sum > kLargestBundle; --sum) {
    const auto rounded_up_by = [&](uint32_t k) {
      return out[k] == 0 ? -INFINITY
                         : static_cast<float>(std::abs(out[k])) - std::abs(row[k]) / scale;
    };
    int8_t& weight = out[std::ranges::max(members, {}, rounded_up_by)];
    weight = static_cast<int8_t>(weight < 0 ? weight + 1 : weight - 1);
  }
}

}  // namespace

IntegerWeights round_weights(const Constant& weights, int headroom) {
  IntegerWeights result = {.values = Constant(DType::Int8, weights.shape())};
  const auto depth = static_cast<size_t>(weights.shape().back());
  for (size_t start = 0; start < weights.elements(); start += depth) {
    const auto row = weights.as<float>().subspan(start, depth);
    const auto out = result.values.as<int8_t>().subspan(start, depth);
    const std::vector<Bundle> bundles = find_bundles(row, headroom);
    const float scale = choose_scale(row, bundles);
    std::ranges::transform(row, out.begin(),
                           [&](float w) { return static_cast<int8_t>(std::lrint(w / scale)); });
    for (const Bundle& bundle : bundles) shrink(bundle, row, scale, out);
    result.scales.push_back(scale);
  }
  return result;
}

}  // namespace rt::converter
