// Products from uint8 to uint8, as the sets of microcontrollers take them by their own routes.
#include <doctest/doctest.h>

#include <array>
#include <cmath>

#include "tests/kernels/product_checks.h"
#include "tests/kernels/runnable_sets.h"

namespace rt::test {
namespace {

using namespace kernels;

/// Also checks that a set with routes of its own takes one.
void check_own_route(const ProductCase& c) {
  for (const KernelSet& set : runnable_sets()) {
    if (set.integer->own_convolution == nullptr) continue;
    const Route own = (c.depthwise ? own_depthwise_route : own_convolution_route)(set, c.product);
    REQUIRE((own.run != nullptr));
    REQUIRE((own.run == (c.depthwise ? choose_depthwise : choose_convolution)(set, c.product).run));
  }
  check_all_sets(c);
}

/// By turns, a stage that only scales, with and without a zero point, and one with any terms.
void add_stage(Random& random, int trial, ProductCase& c) {
  add_byte_output_stage(random, c);
  c.product.padding = static_cast<uint8_t>(random.integer(0, 255));
  OutputStage& stage = c.product.output;
  if (trial % 3 == 2) {
    if (trial % 4 == 0) stage.unary = Unary::HardSwish;
    if (trial % 5 == 0) stage.result_scale = 0.7F;
    if (trial % 8 < 2) c.gains = random.reals(stage.channels, 0.2F, 2);
    return;
  }
  c.bias = {};
  c.residual_bytes = {};
  c.over_residual = false;
  stage.min = -kInfinity;
  stage.max = kInfinity;
  if (trial % 3 == 0) stage.result_zero = 0;
}

TEST_CASE("own routes: matrix products are exact for every depth and any rows left over") {
  Random random;
  for (int depth = 1; depth <= 70; ++depth) {
    CAPTURE(depth);
    const size_t rows = depth % 10 == 0 ? 200 + depth / 10 : 1 + depth % 8;
    ProductCase c = random_matrices(random, true, rows, random.integer(1, 37), depth);
    add_stage(random, depth, c);
    check_own_route(c);
  }
  ProductCase deepest = random_matrices(random, true, 7, 8, 2048);
  add_stage(random, 1, deepest);
  check_own_route(deepest);
}

TEST_CASE("own routes: convolutions are exact for any window") {
  Random random;
  for (int trial = 0; trial < 150; ++trial) {
    CAPTURE(trial);
    const size_t groups = trial % 7 == 0 ? 2 : 1;
    const size_t channels = trial % 2 == 0 ? 4 * random.integer(1, 3) : random.integer(1, 7);
    const Window window{1U + trial % 2, random_axis(random), random_axis(random),
                        groups * channels};
    ProductCase c = random_product(random, true, window, groups * random.integer(1, 20), groups);
    add_stage(random, trial, c);
    check_own_route(c);
  }
}

TEST_CASE("own routes: depthwise convolutions are exact for any window, over several tiles") {
  Random random;
  const auto axis = [&](int extra) {
    const int taps = std::array{3, 3, 1, 2, 5, 7}[random.integer(0, 5)];
    const int stride = std::array{1, 1, 2, 2, 3, 17}[random.integer(0, 5)];
    const int dilation = std::array{1, 1, 2, 5}[random.integer(0, 3)];
    return window_axis((taps - 1) * dilation + 1 + random.integer(0, extra), taps, stride, dilation,
                       random.integer(0, 4), random.integer(0, 4));
  };
  for (int trial = 0; trial < 120; ++trial) {
    CAPTURE(trial);
    const size_t channels = trial % 4 == 0 ? random.integer(13, 21) : random.integer(4, 8);
    const int extra = trial % 4 == 1 ? 36 : 6;
    ProductCase c =
        random_product(random, true, {trial % 5 == 0 ? 2U : 1U, axis(extra), axis(extra), channels},
                       channels, channels);
    c.depthwise = true;
    add_stage(random, trial, c);
    check_own_route(c);
  }
}

TEST_CASE("own routes: pointwise and 3x3 layers are exact over several blocks, with any clamp") {
  Random random;
  for (int trial = 0; trial < 48; ++trial) {
    CAPTURE(trial);
    const size_t channels = std::array{8, 16, 32, 48, 12}[trial % 5];
    const int taps = trial % 4 == 0 ? 1 : 3, stride = taps == 3 ? random.integer(1, 2) : 1;
    const auto axis = [&](int most) {
      const int pad = taps / 2 * random.integer(0, 1);
      return window_axis(random.integer(3, most), taps, stride, 1, pad, pad);
    };
    const bool depthwise = trial % 4 >= 2, wide = random.integer(0, 1) == 0;
    const Window window{1, axis(wide ? 11 : 40), axis(wide ? 40 : 11), channels};
    ProductCase c = depthwise ? random_product(random, true, window, channels, channels)
                              : random_product(random, true, window, random.integer(4, 9));
    c.depthwise = depthwise;
    add_stage(random, trial, c);
    if (random.integer(0, 1) == 0) c.product.output.min = random.real(-40, 20);
    if (random.integer(0, 1) == 0) c.product.output.max = random.real(20, 90);
    check_own_route(c);
  }
}

TEST_CASE("own routes: a denormal still decides how a tie is rounded") {
  Random random;
  // 3 times the scale lies halfway between 2.5 and the next float, which round to 2 and to 3.
  constexpr float kScale = 0x1.aaaaacp-1F;
  for (const bool in_bias : {true, false}) {
    ProductCase c = random_matrices(random, true, 4, 4, 16);
    c.weight_bytes.assign(c.weight_bytes.size(), 0);
    c.offsets.assign(4, 3);
    OutputStage& stage = c.product.output;
    stage.result_type = stage.residual_type = Element::UInt8;
    c.scales.assign(4, in_bias ? kScale : 1e-42F);
    if (in_bias) c.bias.assign(4, 1e-42F);
    if (!in_bias) c.residual_bytes.assign(c.results(), 3);
    stage.residual_scale = kScale;
    CHECK(expected_result(c)[0] == 3);
    check_own_route(c);
  }
}

TEST_CASE("own routes: values beyond an int32 saturate, and only infinite ones raise the alarm") {
  Random random;
  for (const float scale : {0x1p20F, 0x1p64F, 0x1p66F, 0x1p120F, kInfinity, std::nanf("")}) {
    for (int trial = 0; trial < 3; ++trial) {
      CAPTURE(scale);
      ProductCase c = random_matrices(random, true, 4, 9, 8);
      add_stage(random, trial, c);
      c.offsets.assign(9, 1 << 30);
      c.scales[trial == 0 ? 8 : 1] = trial == 1 ? -scale : scale;
      check_own_route(c);
      for (const KernelSet& set : runnable_sets()) {
        bool raised = false;
        c.product.output.non_finite.flag = &raised;
        c.run(set);
        CHECK(raised == !std::isfinite(scale * 0x1p30F));
      }
    }
  }
}

}  // namespace
}  // namespace rt::test
