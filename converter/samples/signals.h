// Random data with the statistics of real inputs, as far as those matter to rounding errors.
#pragma once

#include <cstddef>
#include <random>
#include <vector>

namespace rt::converter {

class Random {
 public:
  double uniform(double low = 0, double high = 1) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  double normal() { return normal_(engine_); }

 private:
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed): conversions repeat.
  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
};

/// [height, width, channels], from 0 to 1. Discs of all sizes cover one another, which gives the
/// edges, the flat areas and the spectrum of a photo.
std::vector<float> dead_leaves(size_t height, size_t width, size_t channels, Random& random);

/// From -1 to 1: loud and quiet stretches of gliding tones with harmonics, and of noise.
std::vector<float> tones(size_t length, Random& random);

}  // namespace rt::converter
