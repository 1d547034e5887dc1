// Depthwise convolutions, by every route.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tests/kernels/product_checks.h"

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
