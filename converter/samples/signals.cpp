#include "converter/samples/signals.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

namespace rt::converter {
namespace {

/// Adds a note or a syllable, whose harmonics are strongest near a resonance.
void add_tone(std::span<float> sound, double level, Random& random) {
  double step = 0.03 * std::exp2(random.uniform(0, 3));
  const double glide = std::exp2(random.uniform(-1e-4, 1e-4));
  const double resonance = random.uniform(0.1, 0.9);
  std::array<double, 24> strengths{};
  for (size_t i = 0; i < strengths.size(); ++i) {
    const auto order = static_cast<double>(i + 1);
    const double distance = (order * step - resonance) / 0.1;
    if (order * step < 2.5) strengths[i] = (0.3 + 2 / (1 + distance * distance)) / order;
  }
  double phase = 0;
  for (float& x : sound) {
    phase += step *= glide;
    // The sine of each multiple of the phase follows from the two before it.
    const double factor = 2 * std::cos(phase);
    double before = 0;
    double sine = std::sin(phase);
    for (const double strength : strengths) {
      x += static_cast<float>(level * strength * sine);
      before = std::exchange(sine, factor * sine - before);
    }
  }
}

void add_noise(std::span<float> sound, double level, Random& random) {
  const double smoothing = random.uniform(-0.5, 0.95);
  double last = 0;
  for (float& x : sound) {
    last = smoothing * last + std::sqrt(1 - smoothing * smoothing) * random.normal();
    x += static_cast<float>(level * last);
  }
}

}  // namespace

std::vector<float> dead_leaves(size_t height, size_t width, size_t channels, Random& random) {
  constexpr double kLayers = 4;
  std::vector<float> image(height * width * channels, 0.5F);
  const auto rows = static_cast<double>(height);
  const auto columns = static_cast<double>(width);
  const double smallest = std::min(rows, columns) * random.uniform(0.005, 0.05) + 1;
  const double brightness = random.uniform(0.3, 0.6);
  const double contrast = random.uniform(0.1, 0.3);
  std::vector<double> colour(channels);
  for (double covered = 0; covered < kLayers * rows * columns;) {
    // Each doubling of the radius covers the same area in all.
    const double radius = std::min(smallest / std::sqrt(1 - random.uniform()), rows / 2 + 1);
    const double row = random.uniform(0, rows);
    const double column = random.uniform(0, columns);
    const double grey = brightness + contrast * random.normal();
    const double shading = 0.08 * random.normal() / radius;
    for (double& part : colour) part = grey + 0.3 * contrast * random.normal();
    const auto within = [](double x, double end) {
      return static_cast<size_t>(std::clamp(x, 0.0, end));
    };
    for (size_t y = within(row - radius, rows); y < within(row + radius, rows); ++y) {
      const double down = static_cast<double>(y) - row;
      const double half = std::sqrt(std::max(radius * radius - down * down, 0.0));
      const size_t end = (y * width + within(column + half, columns)) * channels;
      for (size_t i = (y * width + within(column - half, columns)) * channels; i < end; ++i) {
        image[i] = static_cast<float>(colour[i % channels] + shading * down);
      }
    }
    covered += std::numbers::pi * radius * radius;
  }
  // A lens blurs the edges, and a sensor adds grain.
  for (const size_t step : {channels, width * channels}) {
    for (size_t i = step; i < image.size(); ++i) image[i] += 0.3F * (image[i - step] - image[i]);
  }
  const double grain = random.uniform(0, 0.04);
  for (float& x : image) {
    x = std::clamp(x + static_cast<float>(random.uniform(-grain, grain)), 0.0F, 1.0F);
  }
  return image;
}

std::vector<float> tones(size_t length, Random& random) {
  std::vector<float> sound(length);
  for (std::span<float> rest = sound; !rest.empty();) {
    const auto stretch =
        rest.first(std::min(rest.size(), static_cast<size_t>(random.uniform(800, 4000))));
    const double level = 0.3 * std::pow(10, -3 * std::pow(random.uniform(), 2));
    const bool voiced = random.uniform() < 0.7;
    if (voiced) add_tone(stretch, level, random);
    add_noise(stretch, level * (voiced ? 0.01 : 0.2), random);
    rest = rest.subspan(stretch.size());
  }
  for (float& x : sound) x = std::clamp(x, -1.0F, 1.0F);
  return sound;
}

}  // namespace rt::converter
