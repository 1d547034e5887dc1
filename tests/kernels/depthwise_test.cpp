// Depthwise convolutions, by every route.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>
#include <tuple>

#include "kernels/integer_kernels.h"
#include "tests/kernels/product_checks.h"
#include "tests/kernels/runnable_sets.h"

namespace rt::test {
namespace {

using namespace kernels;

TEST_CASE("depthwise convolutions follow the formula for any window and output stage") {
  Random random;
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    const size_t channels = trial % 50 < 3 ? 401 : 1 + trial % 49;
    const Window window{static_cast<size_t>(random.integer(1, 4)), random_axis(random),
                        random_axis(random), channels};
    ProductCase c = random_product(random, trial % 3 != 0, window, channels, channels);
    c.depthwise = true;
    add_random_output_stage(random, c);
    check_all_sets(c);
  }
}

TEST_CASE("depthwise lines are exact for any width, channel count and padding") {
  Random random;
  for (int trial = 0; trial < 240; ++trial) {
    CAPTURE(trial);
    const size_t channels = trial % 9 == 7 ? 60 + trial : random.integer(8, 35);
    const int taps = std::array{3, 5, 3, 7}[trial % 4];
    const WindowAxis x =
        window_axis(taps + random.integer(0, trial % 39 == 1  ? 300
                                             : trial % 7 == 0 ? 70
                                                              : 16),
                    taps, random.integer(1, 2), 1, random.integer(0, 6), random.integer(0, 3));
    const Window window{trial % 7 == 0 ? 2U : 1U, random_axis(random), x, channels};
    ProductCase c = random_product(random, trial % 3 != 0, window, channels, channels);
    c.depthwise = true;
    add_random_output_stage(random, c);
    if (trial % 5 > 1) {
      // A stage that the kernel applies itself.
      c.residual_bytes = c.input_zeros = {};
      c.residual_floats = c.input_scales = {};
      c.over_residual = false;
      c.product.output.result_type = c.product.integer ? Element::UInt8 : Element::Float32;
    }
    check_all_sets(c);
  }
}

TEST_CASE("depthwise convolutions from bytes to bytes are exact for any panels and padding") {
  Random random;
  for (int trial = 0; trial < 120; ++trial) {
    CAPTURE(trial);
    const size_t channels = kPanel * (1 + trial % 9);
    const int taps = trial % 2 == 0 ? 3 : 5;
    const auto axis = [&](int stride, int dilation) {
      const int before = random.integer(0, 5), after = random.integer(0, 5);
      const int least = std::max((taps - 1) * dilation + 1 - before - after, 1);
      return window_axis(least + random.integer(0, trial % 10 == 0 ? 40 : 9), taps, stride,
                         dilation, before, after);
    };
    const Window window{trial % 7 == 0 ? 2U : 1U, axis(random.integer(1, 3), random.integer(1, 2)),
                        axis(1 + trial / 2 % 2, 1), channels};
    ProductCase c = random_product(random, true, window, channels, channels);
    c.depthwise = true;
    c.product.padding = static_cast<uint8_t>(random.integer(0, 255));
    add_byte_output_stage(random, c);
    c.weight_zeros = {};
    c.residual_bytes = {};
    c.over_residual = false;
    check_all_sets(c);
  }
}

TEST_CASE("dilated depthwise convolutions are exact in every phase, with any output stage") {
  Random random;
  for (int trial = 0; trial < 48; ++trial) {
    CAPTURE(trial);
    const size_t channels = std::array{8, 24, 40, 136}[trial % 4];
    const int taps = trial % 3 == 0 ? 5 : 3;
    const auto axis = [&](int dilation) {
      const int before = random.integer(0, 9), after = random.integer(0, 9);
      const int span = (taps + 3) * dilation + random.integer(0, 5);
      return window_axis(std::max(span - before - after, 1), taps, 1, dilation, before, after);
    };
    const Window window{trial % 7 == 0 ? 2U : 1U, axis(random.integer(1, 3)),
                        axis(random.integer(1, 4)), channels};
    ProductCase c = random_product(random, true, window, channels, channels);
    c.depthwise = true;
    c.product.padding = static_cast<uint8_t>(random.integer(0, 255));
    add_byte_output_stage(random, c);
    if (trial % 5 < 2) {
      c.product.output.unary = trial % 5 == 0 ? Unary::FastSilu : Unary::FastGelu;
      c.product.output.min = -std::numeric_limits<float>::infinity();
      c.product.output.max = std::numeric_limits<float>::infinity();
      c.gains = random.reals(channels, 0.5F, 4);
    }
    check_all_sets(c);
  }
}

/// A window that a set with packed tiles takes by that route.
ProductCase packed_case(Random& random, const WindowAxis& y, const WindowAxis& x, size_t channels) {
  ProductCase c = random_product(random, true, {1, y, x, channels}, channels, channels);
  c.depthwise = true;
  c.product.padding = static_cast<uint8_t>(random.integer(0, 255));
  for (const KernelSet& set : runnable_sets()) {
    if (set.integer->packed_depthwise == nullptr) continue;
    REQUIRE(std::string_view(choose_depthwise(set, c.product).name).starts_with("packed"));
  }
  return c;
}

TEST_CASE("depthwise tiles are exact for any window, edge and channel count") {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    CAPTURE(trial);
    const int taps = std::array{3, 5, 3, 7, 3}[trial % 5];
    const int stride = taps == 7 ? 1 : random.integer(1, 2);
    // A few images are large enough for several tiles each way.
    const int spread = trial % 21 == 0 ? 45 : 9;
    const auto axis = [&](int own_taps, int own_stride) {
      const int before = random.integer(0, 4), after = random.integer(0, 4);
      const int least = std::max(own_taps - before - after, 1);
      return window_axis(least + random.integer(spread - 9, spread), own_taps, own_stride, 1,
                         before, after);
    };
    const WindowAxis y =
        trial % 4 == 3 ? axis(random.integer(1, 7), random.integer(1, 2)) : axis(taps, stride);
    const WindowAxis x = axis(taps, stride);
    const int channels =
        trial % 3 == 1 ? random.integer(8, 75) : 8 * random.integer(1, spread > 9 ? 5 : 11);
    ProductCase c = packed_case(random, y, x, channels);
    if (trial % 8 == 2) {
      add_random_output_stage(random, c);
    } else {
      add_byte_output_stage(random, c);
      c.residual_bytes = {};
      c.over_residual = false;
    }
    check_all_sets(c);
  }
}

TEST_CASE("depthwise tiles take each shortcut of requantization only where it is exact") {
  Random random;
  for (int trial = 0; trial < 96; ++trial) {
    CAPTURE(trial);
    const WindowAxis axis = window_axis(7, trial % 3 == 2 ? 5 : 3, 1 + trial % 3 % 2, 1, 1, 1);
    ProductCase c = packed_case(random, axis, axis, 32);
    const auto has = [&](int bit) { return (trial / 3 >> bit & 1) != 0; };
    OutputStage& stage = c.product.output;
    stage.result_type = Element::UInt8;
    if (has(0)) c.bias = random.reals(32, -50, 50);
    if (has(1)) stage.result_zero = 77;
    if (has(2)) std::tie(stage.min, stage.max) = std::pair(3.5F, 100.5F);
    if (has(3)) c.weight_zeros = random.integers<int32_t>(32, -128, 127);
    if (has(4)) {
      // Two products of -128 and -128 overflow an int16.
      const int least = random.integer(-128, -127);
      for (int8_t& w : c.weight_bytes) w = static_cast<int8_t>(w < 64 ? least : 127);
      for (uint8_t& x : c.input_bytes) x = x < 128 ? 0 : 255;
    }
    // Eight channels each have ordinary terms, ties, values beyond an int16, and sums beyond 2^22.
    c.scales = random.reals(32, -2e-3F, 2e-3F);
    c.offsets = random.integers<int32_t>(32, -9999, 9999);
    for (size_t i = 0; i < 8; ++i) {
      c.scales[8 + i] = 0x1p-5F;
      c.scales[16 + i] *= 1000;
      c.offsets[24 + i] += 5 << 20;
      c.scales[24 + i] /= 50;
    }
    check_all_sets(c);
  }
}

TEST_CASE("depthwise tiles are exact wherever two weights of -128 meet inputs of zero") {
  Random random;
  const WindowAxis axis = window_axis(4, 3);
  for (size_t pair = 0; pair < 81; ++pair) {
    CAPTURE(pair);
    ProductCase c = packed_case(random, axis, axis, 24);
    std::ranges::fill(c.input_bytes, 0);
    const size_t first = pair % 24 * 9;
    c.weight_bytes[first + pair / 9] = c.weight_bytes[first + pair % 9] = -128;
    check_all_sets(c);
  }
}

TEST_CASE("depthwise tiles fit their scratch with the largest windows and widths") {
  Random random;
  for (const auto& [channels, width] : {std::pair{8, 32}, {32, 16}, {64, 8}}) {
    for (const int stride : {1, 2}) {
      const WindowAxis y = window_axis(11, 7, stride);
      check_all_sets(packed_case(random, y, window_axis(2 * width + 3, 5, 2), channels));
      check_all_sets(packed_case(random, y, window_axis(width + 6, 7), channels));
    }
  }
}

TEST_CASE("depthwise sums stay exact with extreme zero points, offsets and biases") {
  Random random;
  const WindowAxis axis = window_axis(6, 3, 1, 1, 1, 1);
  for (int trial = 0; trial < 5; ++trial) {
    CAPTURE(trial);
    ProductCase c = random_product(random, true, {1, axis, axis, 16}, 16, 16);
    c.depthwise = true;
    c.product.output.result_zero = 100;
    if (trial == 0) {
      c.weight_zeros.assign(16, -32001);
    } else {
      c.product.output.result_type = Element::UInt8;
      // The bias takes the offset back, so the result shows the last bits of the sum.
      c.weight_bytes = random.integers<int8_t>(c.weight_bytes.size(), -1, 1);
      c.input_bytes = random.integers<uint8_t>(c.input_bytes.size(), 0, 9);
      c.offsets.assign(16, trial == 1 ? (1 << 25) + 1 : 1 << 20);
      c.bias.assign(16, trial == 1 ? -0x1p25F : -0x1p20F);
      c.bias[5] = std::array{c.bias[0], 1e12F, kInfinity, std::nanf("")}[trial - 1];
    }
    check_all_sets(c);
  }
}

}  // namespace
}  // namespace rt::test
