// Headroom bounds the sum of the weights of one sign that meet in one lane; call those a bundle.
// A scale wide enough for a row's worst bundle would waste bits on all the others. So the scale is
// the one with the least expected error, and the few bundles that then overflow are shrunk.
#include "converter/quantize/round_weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <numeric>
#include <thread>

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
  // Shrinking always errs toward zero, so it adds more error than rounding of the same size.
  constexpr double kShrinkPenalty = 4;
  float least = 0;
  for (const float w : row) least = std::max(least, std::abs(w) / kLargestWeight);
  if (least == 0) return 1;
  least = std::max(least, kLeastScale);

  float scale = least;
  for (const Bundle& bundle : bundles) scale = std::max(scale, bundle.magnitude / kLargestBundle);
  // The scale seldom falls far, so the many small bundles are looked at only once it does.
  std::vector<const Bundle*> large;
  double least_large = INFINITY;
  const auto error = [&](double step) {
    if (kLargestBundle * step < least_large) {
      least_large = 0.8 * kLargestBundle * step;
      large.clear();
      for (const Bundle& bundle : bundles) {
        if (bundle.magnitude > least_large) large.push_back(&bundle);
      }
    }
    double sum = static_cast<double>(row.size()) * step * step / 12;
    for (const Bundle* bundle : large) {
      const double excess = bundle->magnitude - kLargestBundle * step;
      if (excess > 0) sum += kShrinkPenalty * excess * excess / static_cast<double>(bundle->count);
    }
    return sum;
  };
  // The error is convex in the scale.
  double now = error(scale);
  while (scale * 0.98F >= least) {
    const double next = error(scale * 0.98F);
    if (!(next < now)) break;
    now = next;
    scale *= 0.98F;
  }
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

/// Gives the scale.
float round_to_bytes(std::span<const float> row, int headroom, std::span<int8_t> out) {
  const std::vector<Bundle> bundles = find_bundles(row, headroom);
  const float scale = choose_scale(row, bundles);
  std::ranges::transform(row, out.begin(),
                         [&](float w) { return static_cast<int8_t>(std::lrint(w / scale)); });
  for (const Bundle& bundle : bundles) {
    // Rounding adds at most half a step to each member.
    const auto room = static_cast<float>(kLargestBundle - bundle.members.size());
    if (bundle.magnitude > room * scale) shrink(bundle, row, scale, out);
  }
  return scale;
}

/// Rounds a block to a grid, and then gives the grid the scale that fits those integers best. The
/// squared error is that of the weights themselves, less the result.
double fit_scale(std::span<const float> block, const float* importance, Grid& grid) {
  // Separate sums let the compiler use vectors.
  constexpr size_t kLanes = 8;
  std::array<float, kLanes> products{}, squares{};
  const float inverse = 1 / grid.scale;
  const auto add = [&](size_t k, size_t lane) {
    const float steps = grid.steps(block[k] * inverse);
    products[lane] += importance[k] * steps * block[k];
    squares[lane] += importance[k] * steps * steps;
  };
  size_t k = 0;
  for (; k + kLanes <= block.size(); k += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) add(k + lane, lane);
  }
  for (; k < block.size(); ++k) add(k, 0);
  const float product = std::accumulate(products.begin(), products.end(), 0.0F);
  const float square = std::accumulate(squares.begin(), squares.end(), 0.0F);
  if (square == 0) return 0;
  grid.scale = product / square;
  return double{product} * grid.scale;
}

/// Tries grids from a little wider than the block's range to well within it, each with the two zero
/// points that lie nearest to the middle.
Grid choose_grid(std::span<const float> block, const float* importance) {
  const auto [least, most] = std::ranges::minmax(block);
  const float low = std::min(least, 0.0F);
  const float high = std::max(most, 0.0F);
  Grid best;
  double best_fit = 0;
  for (const float levels :
       {14.0F, 14.4F, 14.8F, 15.1F, 15.4F, 15.7F, 16.0F, 16.3F, 16.6F, 17.0F, 17.5F, 18.2F}) {
    const float scale = std::max((high - low) / levels, kLeastScale);
    const float below = std::floor(-0.5F - (low + high) / 2 / scale);
    for (const float zero : {below, below + 1}) {
      Grid grid = {scale, std::clamp(zero, -8.0F, 7.0F)};
      if (const double fit = fit_scale(block, importance, grid); fit > best_fit) {
        best_fit = fit;
        best = grid;
      }
    }
  }
  return best;
}

/// Calls `body(index, row)` for each row of the weights, on all cores.
template <class Body>
void for_each_row(const Constant& weights, const Body& body) {
  constexpr size_t kWeightsPerThread = 1 << 16;
  const std::span<const float> all = weights.as<float>();
  const auto depth = static_cast<size_t>(weights.shape().back());
  const size_t rows = all.size() / depth;
  const size_t parts = std::max<size_t>(
      std::min<size_t>(all.size() / kWeightsPerThread, std::thread::hardware_concurrency()), 1);
  const auto run_part = [&](size_t part) {
    for (size_t n = rows * part / parts; n < rows * (part + 1) / parts; ++n) {
      body(n, all.subspan(n * depth, depth));
    }
  };
  std::vector<std::future<void>> others;
  for (size_t part = 1; part < parts; ++part) others.push_back(std::async(run_part, part));
  run_part(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace

IntegerWeights round_weights(const Constant& weights, int headroom) {
  IntegerWeights result = {.values = Constant(DType::Int8, weights.shape())};
  result.scales.resize(weights.elements() / weights.shape().back());
  const std::span<int8_t> values = result.values.as<int8_t>();
  for_each_row(weights, [&](size_t n, std::span<const float> row) {
    result.scales[n] = round_to_bytes(row, headroom, values.subspan(n * row.size(), row.size()));
  });
  return result;
}

lower::BlockWeights round_blocks(const Constant& weights, int bits, int block, int headroom,
                                 std::span<const float> importance) {
  const std::vector<float> equal(weights.shape()[1], 1);
  if (importance.empty()) importance = equal;
  const auto blocks = static_cast<size_t>((weights.shape()[1] + block - 1) / block);
  const size_t count = weights.shape()[0] * blocks;
  lower::BlockWeights result = {Constant(DType::Int8, weights.shape()), bits, block,
                                std::vector<float>(count), std::vector<int8_t>(count)};
  const std::span<int8_t> values = result.values.as<int8_t>();
  for_each_row(weights, [&](size_t n, std::span<const float> row) {
    for (size_t index = 0, k = 0; index < blocks; ++index, k += block) {
      const auto own = row.subspan(k, std::min<size_t>(block, row.size() - k));
      const auto out = values.subspan(n * row.size() + k, own.size());
      if (bits == 8) {
        result.scales[n * blocks + index] = round_to_bytes(own, headroom, out);
        continue;
      }
      const Grid grid = choose_grid(own, &importance[k]);
      std::ranges::transform(own, out.begin(), [&](float w) {
        return static_cast<int8_t>(grid.steps(w / grid.scale) + grid.zero);
      });
      result.scales[n * blocks + index] = grid.scale;
      result.zeros[n * blocks + index] = static_cast<int8_t>(grid.zero);
    }
  });
  return result;
}

}  // namespace rt::converter
