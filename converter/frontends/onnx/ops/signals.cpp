#include <cmath>
#include <numbers>

#include "converter/frontends/onnx/operators.h"
#include "converter/lower/fourier.h"

namespace rt::converter::onnx {
namespace {

int64_t positive(const Call& call, size_t index, std::string_view name) {
  const int64_t number = call.number(index, name);
  if (number < 1 || number > INT32_MAX) {
    fail("its '{}' must be from 1 to {}, not {}", name, INT32_MAX, number);
  }
  return number;
}

int64_t fixed_length(Size length) {
  if (!length.known()) {
    fail("its length is {}, but must be fixed; use --dim NAME=N", to_string(length));
  }
  return length.value();
}

Value as_output(const Call& call, Constant table) {
  const Value value = call.graph().constant(std::move(table));
  return call.attribute("output_datatype") != nullptr ? cast(value, call.dtype("output_datatype"))
                                                      : value;
}

Value dft(const Call& call) {
  const Value x = call.input(0);
  const int64_t fallback = call.opset() < 20 ? 1 : -2;
  const int axis =
      normalize_axis(call.has(2, "axis") ? call.number(2, "axis") : fallback, x.rank());
  if (axis == x.rank() - 1) fail("the last axis holds the parts of a number, and is no signal");
  const lower::Fourier how = {.inverse = call.flag("inverse"), .one_sided = call.flag("onesided")};
  const Size whole = how.inverse && how.one_sided ? 2 * (x.size(axis) - 1) : x.size(axis);
  const int64_t length =
      call.optional_input(1) ? positive(call, 1, "dft_length") : fixed_length(whole);
  return move_axis(lower::fourier(move_axis(x, axis, -2), length, how), -2, axis);
}

Value stft(const Call& call) {
  // PyTorch's exporter leaves out the axis of the parts.
  const Value x = call.input(0).rank() == 2 ? unsqueeze(call.input(0), -1) : call.input(0);
  const Value window = call.optional_input(2);
  const int64_t length = call.optional_input(3) ? positive(call, 3, "frame_length")
                                                : fixed_length(window ? window.size(0) : x.size(1));
  Value frames = lower::frames(x, length, positive(call, 1, "frame_step"));
  if (window) frames = frames * reshape(window, {length, 1});
  return lower::fourier(frames, length, {.one_sided = call.flag("onesided", true)});
}

/// a - b·cos(t) + c·cos(2t), over one turn.
Value cosine_window(const Call& call, double a, double b, double c = 0) {
  const int64_t size = positive(call, 0, "size");
  const auto period = static_cast<double>(call.flag("periodic", true) ? size : size - 1);
  Constant window(DType::Float32, {size});
  for (int64_t i = 0; i < size; ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
    window.as<float>()[i] = static_cast<float>(a - b * std::cos(angle) + c * std::cos(2 * angle));
  }
  return as_output(call, std::move(window));
}

Value hamming(const Call& call) {
  if (call.opset() < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46);
  return cosine_window(call, call.real("alpha", 0.54F), call.real("beta", 0.46F));
}

/// Triangles whose corners are evenly spaced in mels, and then rounded down to whole bins.
Value mel_weights(const Call& call) {
  const int64_t bands = positive(call, 0, "num_mel_bins");
  const int64_t length = positive(call, 1, "dft_length");
  const auto rate = static_cast<double>(positive(call, 2, "sample_rate"));
  const auto pitch = [&](size_t index) {
    const std::optional<double> hertz = uniform_value(call.input(index));
    if (!hertz || !(*hertz >= 0 && *hertz <= rate / 2)) {
      fail("its edges must be constants from 0 to half the sample rate");
    }
    return std::log1p(*hertz / 700);
  };
  const double low = pitch(3);
  const double step = (pitch(4) - low) / static_cast<double>(bands + 2);
  const auto corner = [&](int64_t index) {
    const double hertz = 700 * std::expm1(low + step * static_cast<double>(index));
    return static_cast<int64_t>(static_cast<double>(length + 1) * hertz / rate);
  };

  const int64_t bins = length / 2 + 1;
  Constant weights(DType::Float32, {bins, bands});
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t left = corner(band);
    const int64_t peak = corner(band + 1);
    const int64_t right = corner(band + 2);
    for (int64_t bin = left; bin <= std::min(right, bins - 1); ++bin) {
      const int64_t foot = bin < peak ? left : right;
      weights.as<float>()[bin * bands + band] = bin == peak
                                                    ? 1
                                                    : static_cast<float>(std::abs(bin - foot)) /
                                                          static_cast<float>(std::abs(peak - foot));
    }
  }
  return as_output(call, std::move(weights));
}

}  // namespace

Operators signal_operators() {
  return {
      {"BlackmanWindow", [](const Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }},
      {"DFT", dft},
      {"HammingWindow", hamming},
      {"HannWindow", [](const Call& call) { return cosine_window(call, 0.5, 0.5); }},
      {"MelWeightMatrix", mel_weights},
      {"STFT", stft},
  };
}

}  // namespace rt::converter::onnx
