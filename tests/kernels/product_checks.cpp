#include "tests/kernels/product_checks.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/vector_kernels.h"
#include "tests/kernels/every_set.h"
#include "tests/kernels/runnable_sets.h"

namespace rt::test {
namespace {

using namespace kernels;

/// Calls `visit(input index or -1 for padding, weight index)` in ascending k.
template <class Visit>
void for_each_term(const ProductCase& c, size_t row, size_t n, const Visit& visit) {
  const auto& [batch, y, x, channels] = c.product.window;
  const size_t group_channels = channels / c.product.groups;
  const size_t first = n / (c.product.output.channels / c.product.groups) * group_channels;
  const auto pixel = static_cast<int>(row % c.product.image_pixels());
  const size_t image = row / c.product.image_pixels();
  size_t weight = n * c.depth();
  for (int ky = 0; ky < y.taps; ++ky) {
    for (int kx = 0; kx < x.taps; ++kx) {
      const int iy = pixel / x.output * y.stride + ky * y.dilation - y.pad_before;
      const int ix = pixel % x.output * x.stride + kx * x.dilation - x.pad_before;
      const bool inside = iy >= 0 && iy < y.input && ix >= 0 && ix < x.input;
      const size_t start = ((image * y.input + iy) * x.input + ix) * channels + first;
      for (size_t i = 0; i < group_channels; ++i) {
        visit(inside ? static_cast<int64_t>(start + i) : -1, weight++);
      }
    }
  }
}

int32_t integer_sum(const ProductCase& c, size_t row, size_t n) {
  const size_t group = row / c.product.output.rows_per_scale;
  const int64_t padding = c.input_zeros.empty() ? c.product.padding : c.input_zeros[group];
  int64_t sum = c.offsets.empty() ? 0 : c.offsets[n];
  const int64_t zero = c.weight_zeros.empty() ? 0 : c.weight_zeros[n];
  for_each_term(c, row, n, [&](int64_t input, size_t weight) {
    sum += (input < 0 ? padding : c.input_bytes[input]) * (c.weight_bytes[weight] - zero);
  });
  if (!c.input_zeros.empty()) sum -= padding * c.weight_sums[n];
  return static_cast<int32_t>(sum);
}

float real_value(const ProductCase& c, size_t row, size_t n) {
  const OutputStage& stage = c.product.output;
  float v = 0;
  if (c.product.integer) {
    float scale = c.scales.empty() ? 1 : c.scales[n];
    if (!c.input_scales.empty()) scale *= c.input_scales[row / stage.rows_per_scale];
    v = static_cast<float>(integer_sum(c, row, n));
    v = c.bias.empty() ? v * scale : std::fma(v, scale, c.bias[n]);
  } else {
    for_each_term(c, row, n, [&](int64_t input, size_t weight) {
      v = std::fma(input < 0 ? 0 : c.input_floats[input], c.weight_floats[weight], v);
    });
    if (!c.bias.empty()) v += c.bias[n];
  }
  const size_t at = row * stage.channels + n;
  if (!c.residual_floats.empty()) v += c.residual_floats[at];
  if (!c.residual_bytes.empty()) {
    v = std::fma(static_cast<float>(c.residual_bytes[at] - stage.residual_zero),
                 stage.residual_scale, v);
  }
  kernel_sets()[0].vector->unary(stage.unary, &v, &v, 1, -kInfinity, kInfinity);
  return std::clamp(v, stage.min, stage.max) * (c.gains.empty() ? 1 : c.gains[n]);
}

std::vector<int32_t> weight_sums_of(const ProductCase& c) {
  std::vector<int32_t> sums(c.product.output.channels);
  for (size_t i = 0; i < c.weight_bytes.size(); ++i) {
    const size_t n = i / c.depth();
    sums[n] += c.weight_bytes[i] - (c.weight_zeros.empty() ? 0 : c.weight_zeros[n]);
  }
  return sums;
}

}  // namespace

std::vector<uint8_t> expected_result(const ProductCase& c) {
  const OutputStage& stage = c.product.output;
  std::vector<int32_t> sums;
  std::vector<float> reals;
  std::vector<uint8_t> bytes;
  for (size_t row = 0; row < c.product.rows(); ++row) {
    for (size_t n = 0; n < stage.channels; ++n) {
      if (stage.result_type == Element::Int32) {
        sums.push_back(integer_sum(c, row, n));
      } else {
        reals.push_back(real_value(c, row, n));
      }
    }
  }
  if (stage.result_type == Element::Int32) return as_bytes(sums);
  if (stage.result_type == Element::Float32) return as_bytes(reals);
  for (const float v : reals) {
    const float scaled = v * (1 / stage.result_scale);
    const double rounded = std::isnan(scaled) ? 0 : std::nearbyint(scaled);
    bytes.push_back(static_cast<uint8_t>(std::clamp(rounded + stage.result_zero, 0.0, 255.0)));
  }
  return bytes;
}

void check_all_sets(const ProductCase& c) {
#if defined(__arm__) && defined(__ARM_NEON)
  const FlushDenormals flush;
#endif
  const std::vector<uint8_t> expected = expected_result(c);
  for (const KernelSet& set : runnable_sets()) {
    for (const size_t threads : {1, 3}) {
      INFO(std::string(set.name), " on ", threads, " threads: ", c.product.rows(), " rows, ",
           c.product.output.channels, " columns, depth ", c.depth(), ", headroom ",
           c.product.headroom);
      REQUIRE((c.run(set, threads) == expected));
    }
  }
}

void impose_headroom(ProductCase& c, int headroom) {
  c.product.headroom = headroom;
  std::array<int, 2> positive{};
  std::array<int, 2> negative{};
  for (size_t i = 0; headroom != 0 && i < c.weight_bytes.size(); ++i) {
    const size_t k = i % c.depth();
    if (k % headroom == 0) positive = negative = {};
    int8_t& w = c.weight_bytes[i];
    const size_t lane = k / 2 % 2;
    w = static_cast<int8_t>(std::clamp<int>(w, -128 - negative[lane], 128 - positive[lane]));
    (w > 0 ? positive : negative)[lane] += w;
  }
  REQUIRE(headroom_of(c.weight_bytes.data(), c.product.output.channels, c.depth()) >= headroom);
}

void add_random_output_stage(Random& random, ProductCase& c) {
  const auto one_in = [&](int count) { return random.integer(1, count) == 1; };
  OutputStage& stage = c.product.output;
  if (!one_in(4)) c.bias = random.reals(stage.channels);
  stage.result_type = one_in(3) ? Element::Float32 : Element::UInt8;
  if (c.product.integer) {
    if (one_in(8)) stage.result_type = Element::Int32;
    c.product.padding = static_cast<uint8_t>(random.integer(0, 255));
    if (!one_in(8)) c.scales = random.reals(stage.channels, 1e-6F, 5e-5F);
    if (!one_in(4)) c.offsets = random.integers<int32_t>(stage.channels, -9999, 9999);
    if (one_in(4)) c.weight_zeros = random.integers<int32_t>(stage.channels, -128, 127);
    const size_t batch = c.product.window.batch;
    const size_t groups = batch % 2 == 0 && one_in(2) ? 2 : batch;
    stage.rows_per_scale = c.product.rows() / groups;
    if (one_in(4)) c.input_scales = random.reals(groups, 0.5F, 2);
    if (one_in(4)) {
      c.input_zeros = random.integers<uint8_t>(groups, 0, 255);
      c.weight_sums = weight_sums_of(c);
    }
  }
  if (one_in(2)) {
    stage.residual_type = one_in(3) ? Element::Float32 : Element::UInt8;
    if (stage.residual_type == Element::UInt8) {
      c.residual_bytes = random.integers<uint8_t>(c.results(), 0, 255);
    } else {
      c.residual_floats = random.reals(c.results());
    }
    c.over_residual = stage.residual_type == stage.result_type && one_in(2);
  }
  stage.residual_scale = random.real(0.001F, 0.01F);
  stage.residual_zero = random.integer(0, 255);
  stage.result_scale = random.real(0.005F, 0.05F);
  stage.result_zero = random.integer(0, 255);
  constexpr std::array kFunctions = {Unary::Gelu, Unary::HardSwish, Unary::Silu, Unary::FastSilu,
                                     Unary::FastGelu};
  if (one_in(3)) stage.unary = kFunctions[random.integer(0, 4)];
  if (one_in(2)) stage.min = random.real(-1, 0.2F);
  if (one_in(2)) stage.max = random.real(0.5F, 3);
  if (one_in(3)) c.gains = random.reals(stage.channels, -1, 4);
  if (!c.gains.empty() && stage.result_type == Element::UInt8 && one_in(2)) {
    // As the converter writes them.
    for (float& gain : c.gains) gain /= stage.result_scale;
    stage.result_scale = 1;
  }
}

WindowAxis random_axis(Random& random) {
  const int taps = random.integer(1, 5);
  const int dilation = std::max(random.integer(-2, 3), 1);
  const int before = std::max(random.integer(-2, 4), 0);
  const int after = std::max(random.integer(-2, 4), 0);
  const int least = std::max((taps - 1) * dilation + 1 - before - after, 0);
  return window_axis(least + random.integer(0, 9), taps, std::max(random.integer(-1, 3), 1),
                     dilation, before, after);
}

ProductCase random_matrices(Random& random, bool integer, size_t m, size_t n, size_t k) {
  return random_product(random, integer, {.batch = m, .channels = k}, n);
}

void add_byte_output_stage(Random& random, ProductCase& c) {
  const auto chance = [&] { return random.integer(0, 1) == 1; };
  OutputStage& stage = c.product.output;
  stage.result_type = stage.residual_type = Element::UInt8;
  const float scale = 0.02F / std::sqrt(static_cast<float>(c.depth() + 1));
  c.scales = random.reals(stage.channels, -scale, scale);
  if (chance()) c.bias = random.reals(stage.channels, -50, 50);
  if (chance()) c.offsets = random.integers<int32_t>(stage.channels, -9999, 9999);
  if (chance()) c.weight_zeros = random.integers<int32_t>(stage.channels, -9, 9);
  if (chance()) c.residual_bytes = random.integers<uint8_t>(c.results(), 0, 255);
  c.over_residual = !c.residual_bytes.empty() && chance();
  stage.residual_scale = random.real(0.1F, 1);
  stage.residual_zero = random.integer(0, 255);
  stage.result_zero = random.integer(0, 255);
  if (chance()) stage.min = random.real(-300, 20);
  if (chance()) stage.max = random.real(20, 300);
}

}  // namespace rt::test
