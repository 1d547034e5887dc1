#include "converter/frontends/hub/log_mel.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "converter/lower/elementwise.h"
#include "converter/lower/fourier.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::converter::hub {
namespace {

constexpr double kHighestHertz = 8000;
/// Slaney's scale is linear up to this point, and logarithmic from there on.
constexpr double kKneeHertz = 1000, kKneeMel = 15;

double octaves_per_mel() { return std::log2(6.4) / 27; }

double hertz_of(double mel) {
  if (mel < kKneeMel) return mel * kKneeHertz / kKneeMel;
  return kKneeHertz * std::exp2((mel - kKneeMel) * octaves_per_mel());
}

Constant hann_window(int length) {
  Constant window(DType::Float32, {length, 1});
  const std::span<float> taps = window.as<float>();
  for (int i = 0; i < length; ++i) {
    taps[i] = static_cast<float>(0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / length));
  }
  return window;
}

/// Triangles of equal area. Each frequency has two equal rows, for the squares of its real and its
/// imaginary part.
Constant mel_filters(const LogMel& settings) {
  const int64_t steps = settings.frame / 2;
  const double highest = kKneeMel + std::log2(kHighestHertz / kKneeHertz) / octaves_per_mel();
  const auto corner = [&](int i) { return hertz_of(highest * i / (settings.bins + 1.0)); };
  const int nyquist = settings.sampling_rate / 2;
  Constant filters(DType::Float32, {1, 2 * (steps + 1), settings.bins});
  const std::span<float> weights = filters.as<float>();
  for (int bin = 0; bin < settings.bins; ++bin) {
    const double low = corner(bin), peak = corner(bin + 1), high = corner(bin + 2);
    for (int64_t step = 0; step <= steps; ++step) {
      const double hertz = static_cast<double>(nyquist * step) / static_cast<double>(steps);
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      weights[2 * step * settings.bins + bin] = weights[(2 * step + 1) * settings.bins + bin] =
          static_cast<float>(std::max(height, 0.0) * 2 / (high - low));
    }
  }
  return filters;
}

}  // namespace

Value log_mel(Value samples, const LogMel& settings) {
  Graph& graph = samples.graph();
  const Size length = samples.size(1);
  const int64_t window = range_of(length).min;
  const int64_t count = window / settings.hop;
  const int64_t half = settings.frame / 2;
  // Frames are centred on their hops, and the sound is mirrored at its ends.
  Value x = concat(
      {slice(samples, 1, half, half, -1), samples, slice(samples, 1, length - 2, half, -1)}, 1);
  x = slice(x, 1, (length - window) / 2, (count - 1) * settings.hop + settings.frame);
  x = lower::frames(unsqueeze(x, 2), settings.frame, settings.hop);
  x = lower::fourier(x * graph.constant(hann_window(settings.frame)), settings.frame,
                     {.one_sided = true});
  x = reshape(lower::square(x), {1, count, 2 * (half + 1)});
  x = graph.add({.op = Op::MatMul, .inputs = {x, graph.constant(mel_filters(settings))}});
  x = lower::log(clamp(x, 1e-10F, INFINITY)) * std::numbers::log10e;
  const Size quietness = graph.algebra()->add_dimension(
      text::kQuietnessDimension, {0, text::kQuietnessSteps * text::kQuietnessDecades});
  const Value earlier = text::kQuietnessDecades / 2.0 -
                        size_scalar(graph, quietness, DType::Float32) / text::kQuietnessSteps;
  x = lower::maximum(x, lower::maximum(reduce(Reduction::Max, x, {1, 2}, true), earlier) - 8);
  const Size kept = graph.algebra()->add_dimension(text::kFramesDimension, {0, count});
  const Value left =
      size_scalar(graph, kept, DType::Float32) - cast(iota(graph, count), DType::Float32);
  return (x + 4) / 4 * unsqueeze(clamp(left, 0, 1), 1);
}

}  // namespace rt::converter::hub
