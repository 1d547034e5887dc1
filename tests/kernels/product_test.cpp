// Matrix products and convolutions by GEMM.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/drivers/im2col.h"
#include "kernels/float_kernels.h"
#include "tests/kernels/product_checks.h"

namespace rt::test {
namespace {

using namespace kernels;

TEST_CASE("matrix products are exact over all tails") {
  Random random;
  for (size_t k = 0; k <= 35; ++k) {
    for (size_t m = 1; m <= 13; ++m) {
      const size_t n = 1 + (k * 13 + m) % 37;
      check_all_sets(random_matrices(random, false, m, n, k));
      ProductCase c = random_matrices(random, true, m, n, k);
      for (const int headroom : {0, 4, 8, 16}) {
        impose_headroom(c, headroom);
        check_all_sets(c);
      }
    }
  }
}

TEST_CASE("the largest inputs do not saturate at the bound of a headroom") {
  Random random;
  for (const int headroom : {0, 4, 8, 16}) {
    for (const int weight : {-128, -16, 16, 127}) {
      ProductCase c = random_matrices(random, true, 7, 17, 100);
      std::ranges::fill(c.input_bytes, 255);
      std::ranges::fill(c.weight_bytes, weight);
      impose_headroom(c, headroom);
      check_all_sets(c);
    }
  }
}

TEST_CASE("extreme inputs and weights of either sign do not overflow a narrow sum") {
  // Over the first k of four blocks, the rows and columns go through every choice of extremes.
  Random random;
  for (const int headroom : {0, 4, 8, 16}) {
    ProductCase c = random_matrices(random, true, 16, 256, 16);
    std::ranges::fill(c.weight_bytes, 0);
    for (size_t block = 0; block < 4; ++block) {
      for (size_t m = 0; m < 16; ++m) c.input_bytes[m * 16 + 4 * block] = (m >> block & 1) * 255;
      for (size_t n = 0; n < 256; ++n) {
        c.weight_bytes[n * 16 + 4 * block] =
            std::array<int8_t, 4>{-128, 0, 1, 127}[n >> 2 * block & 3];
      }
    }
    impose_headroom(c, headroom);
    check_all_sets(c);
  }
}

TEST_CASE("integer sums wrap around") {
  Random random;
  ProductCase c = random_matrices(random, true, 2, 3, 70000);
  std::ranges::fill(c.input_bytes, 255);
  std::ranges::fill(c.weight_bytes, -128);
  c.offsets = {INT32_MIN, 0, INT32_MAX};
  c.weight_zeros = {0, INT32_MAX, 77};
  check_all_sets(c);
}

TEST_CASE("products span several tiles in every direction") {
  Random random;
  const std::array<std::array<size_t, 3>, 5> sizes = {
      {{135, 70, 40}, {7, 300, 810}, {4, 70, 4700}, {1, 333, 1000}, {1700, 5, 30}}};
  for (const int headroom : {-1, 0, 16}) {
    for (const auto [m, n, k] : sizes) {
      ProductCase c = random_matrices(random, headroom >= 0, m, n, k);
      if (headroom >= 0) impose_headroom(c, headroom);
      add_random_output_stage(random, c);
      check_all_sets(c);
    }
    const WindowAxis axis = window_axis(3, 3, 1, 1, 1, 1);
    ProductCase c = random_product(random, headroom >= 0, {1, axis, axis, 531}, 70);
    if (headroom >= 0) {
      impose_headroom(c, headroom);
      c.weight_zeros = random.integers<int32_t>(70, -128, 127);
    }
    check_all_sets(c);
  }
}

TEST_CASE("convolutions follow the formula for any window and output stage") {
  Random random;
  for (int trial = 0; trial < 400; ++trial) {
    CAPTURE(trial);
    const size_t groups = std::max(random.integer(-2, 3), 1);
    Window window{static_cast<size_t>(random.integer(1, 4)), random_axis(random),
                  random_axis(random), groups * random.integer(1, trial % 5 == 0 ? 24 : 5)};
    if (trial % 7 == 0) window.y = window.x = window_axis(random.integer(1, 6), 1);
    ProductCase c =
        random_product(random, trial % 4 != 0, window, groups * random.integer(1, 35), groups);
    if (c.product.integer) impose_headroom(c, std::array{0, 4, 8, 16}[random.integer(0, 3)]);
    add_random_output_stage(random, c);
    check_all_sets(c);
  }
}

TEST_CASE("products that a microkernel finishes to bytes follow the formula") {
  Random random;
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    const size_t groups = trial % 5 == 0 ? 2 : 1;
    const size_t depth = trial % 30 < 4 ? random.integer(500, 1700) : random.integer(0, 70);
    const size_t rows = trial % 30 > 25 ? random.integer(60, 140) : random.integer(1, 13);
    const size_t columns = trial % 3 == 0 ? random.integer(1, 50) : 8 * random.integer(1, 19);
    ProductCase c = random_product(random, true, {.batch = rows, .channels = groups * depth},
                                   groups * columns, groups);
    impose_headroom(c, std::array{0, 4, 8, 16}[trial % 4]);
    add_byte_output_stage(random, c);
    check_all_sets(c);
  }
}

TEST_CASE("activation functions and gains give the bytes of the formula, far into either tail") {
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    ProductCase c = random_matrices(random, true, random.integer(1, 40), random.integer(1, 70), 16);
    OutputStage& stage = c.product.output;
    stage.unary =
        std::array{Unary::HardSwish, Unary::Silu, Unary::FastSilu, Unary::FastGelu}[trial % 4];
    stage.result_type = Element::UInt8;
    stage.result_zero = 128;
    c.scales = random.reals(stage.channels, 1e-6F, 1e-5F);
    c.bias = random.reals(stage.channels, -20, 20);
    c.bias[0] = random.real(-200, 200);
    // Each channel's results fill the bytes, so that a small relative error would show.
    for (const float bias : c.bias) {
      c.gains.push_back(std::min(40 * (1 + std::exp(-bias)) / (1 + std::abs(bias)), 1e6F));
    }
    check_all_sets(c);
  }
}

TEST_CASE("bytes are exact on both sides of the limits for small sums and small values") {
  Random random;
  for (int trial = 0; trial < 96; ++trial) {
    CAPTURE(trial);
    // The sums come near ±2^22 or twice that, and the values near ±2^15 or twice that.
    const size_t depth = std::array{120, 128, 136, 264}[trial % 4];
    ProductCase c = random_matrices(random, true, 16 + trial % 7, 24, depth);
    add_byte_output_stage(random, c);
    c.weight_zeros = {};
    c.product.output.min = -kInfinity;
    std::fill_n(c.input_bytes.begin(), 8 * depth, 255);
    for (size_t i = 0; i < c.weight_bytes.size(); ++i) {
      c.weight_bytes[i] = i / depth % 2 == 0 ? -128 : 127;
    }
    if (trial / 4 % 2 == 0) {
      c.scales = random.reals(24, 0.007F, trial / 8 % 2 == 0 ? 0.0078F : 0.016F);
    } else {
      // The bias takes the largest sums back, so the result shows their last bits. Halves are ties.
      c.scales.assign(24, 0.5F);
      c.offsets = random.integers<int32_t>(24, -99, 99);
      c.bias.resize(24);
      for (size_t n = 0; n < 24; ++n) {
        c.bias[n] = -127.5F * static_cast<float>(depth) * c.weight_bytes[n * depth];
      }
    }
    check_all_sets(c);
  }
}

TEST_CASE("the deepest tile of extreme weights is exact for one row, and for none but pairs") {
  Random random;
  for (const size_t rows : {1, 2}) {
    for (const int weight : {-128, 127}) {
      ProductCase c = random_matrices(random, true, rows, 16, 1024);
      std::ranges::fill(c.weight_bytes, weight);
      check_all_sets(c);
    }
  }
}

TEST_CASE("bytes saturate for the largest sums, whatever the scale") {
  Random random;
  for (const float special :
       {0.25F, 0.5F, 2.0F, 0x1p21F, 0x1p29F, 3e38F, kInfinity, std::nanf("")}) {
    for (int place = 0; place < 3; ++place) {
      CAPTURE(special);
      CAPTURE(place);
      ProductCase c = random_matrices(random, true, 5, 24, 3);
      add_byte_output_stage(random, c);
      c.scales.assign(24, 0.25F);
      c.bias.assign(24, 0.5F);
      c.offsets = random.integers<int32_t>(24, -9, 9);
      c.offsets[9] = INT32_MAX - 100000;
      c.offsets[10] = INT32_MIN + 100000;
      c.residual_bytes = random.integers<uint8_t>(c.results(), 0, 255);
      *std::array{&c.scales[9], &c.bias[9], &c.product.output.residual_scale}[place] = special;
      check_all_sets(c);
    }
  }
}

TEST_CASE("convolutions of small images are exact without the taps on their padding") {
  Random random;
  int skipping = 0;
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    const WindowAxis usual = window_axis(7, 3, 1, 1, 1, 1);
    const Window window = trial % 6 == 0 ? Window{2, usual, usual, trial == 0 ? 400U : 128U}
                                         : Window{1, random_axis(random), random_axis(random), 144};
    ProductCase c = random_product(random, true, window, random.integer(1, trial % 4 * 30 + 9));
    impose_headroom(c, std::array{0, 4, 8, 16}[trial % 4]);
    add_random_output_stage(random, c);
    if (trial % 5 != 4) {
      c.product.padding = 0;
      c.input_zeros = {};
      c.weight_zeros = {};
    }
    skipping += c.route(kernel_sets().back()) == "gemm-per-tap" ? 1 : 0;
    check_all_sets(c);
  }
  // A build whose floats are all scalar is spared the fast paths.
  const bool has_route = kernel_sets().back().floating != kernel_sets().front().floating;
  CHECK((has_route ? skipping >= 20 : skipping == 0));
}

TEST_CASE("first layers are exact for any size of image") {
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    const size_t channels = random.integer(1, 4);
    const auto axis = [&](int taps, int extra, int stride, int dilation) {
      return window_axis((taps - 1) * dilation + 1 + random.integer(0, extra), taps, stride,
                         dilation, random.integer(0, 9), random.integer(0, 9));
    };
    // Long strides make the input of a few pixels too large to be copied at once.
    const int stride = trial % 4 == 0 ? random.integer(5, 40) : random.integer(1, 2);
    const Window window{
        1U + trial % 2, axis(random.integer(2, 8), 9 * stride, stride, random.integer(1, 2)),
        axis(random.integer(1, 8), (trial % 3 == 0 ? 130 : 9) * stride, stride, 1), channels};
    ProductCase c = random_product(random, true, window, 8);
    add_random_output_stage(random, c);
    REQUIRE(has_short_runs(c.product));
    check_all_sets(c);
  }
}

TEST_CASE("a NaN quantizes to the zero point, and an infinity saturates") {
  Random random;
  for (const float special : {std::nanf(""), kInfinity, -kInfinity, 3e38F, 0.0F, -1.0F}) {
    for (int place = 0; place < 4; ++place) {
      CAPTURE(special);
      CAPTURE(place);
      ProductCase c = random_matrices(random, true, 3, 37, 5);
      OutputStage& stage = c.product.output;
      stage.result_type = stage.residual_type = Element::UInt8;
      stage.result_zero = 100;
      stage.min = 2;
      c.scales = c.bias = random.reals(37, 0, 0.01F);
      c.residual_bytes = random.integers<uint8_t>(c.results(), 0, 1);
      *std::array{&c.scales[9], &c.bias[20], &stage.residual_scale, &stage.result_scale}[place] =
          special;
      check_all_sets(c);
    }
  }
}

TEST_CASE("the float kernel takes row-major operands and continues its chains") {
  Random random;
  constexpr size_t kRows = 11, kColumns = 32, kDepth = 9, kStride = 35;
  const Guarded a(random.reals((kRows - 1) * kStride + kDepth));
  const Guarded b(random.reals((kDepth - 1) * kStride + kColumns));
  const std::vector<float> start = random.reals((kRows - 1) * kStride + kColumns);
  std::vector<float> expected = start;
  for (size_t i = 0; i < kRows * kColumns * kDepth; ++i) {
    const size_t k = i % kDepth, n = i / kDepth % kColumns, m = i / kDepth / kColumns;
    float& sum = expected[m * kStride + n];
    sum = std::fma(a[m * kStride + k], b[k * kStride + n], sum);
  }
  for (const KernelSet& set : kernel_sets()) {
    if (!set.supported()) continue;
    const Guarded c(start);
    set.floating->gemm({a.data(), kStride, b.data(), kStride, kPanel, c.data(), kStride, kRows,
                        kColumns / kPanel, kDepth, true});
    CHECK((c.values() == expected));
  }
}

TEST_CASE("scratch stays bounded however large a product is") {
  const WindowAxis axis = window_axis(4000, 3);
  for (const auto& [integer, channels] :
       {std::pair{false, 8192U}, {true, 8192U}, {true, 128U}, {true, 512U}}) {
    const Product product{.integer = integer,
                          .window = {10, axis, axis, channels},
                          .headroom = 16,
                          .output = {.channels = 8192}};
    for (const KernelSet& set : kernel_sets()) {
      const uint64_t limit = &set == kernel_sets().data() ? 1280 : 1'100'000;
      CHECK(choose_convolution(set, product).scratch_bytes <= limit);
      CHECK(choose_depthwise(set, product).scratch_bytes <= limit);
    }
  }
}

TEST_CASE("headroom is the longest run whose lanes fit") {
  const auto headroom = [](std::vector<int8_t> row) {
    row.resize(19);
    row.insert(row.begin(), 19, 1);
    return headroom_of(row.data(), 2, 19);
  };
  CHECK(headroom({127, 1, -128, 0, -128, 0, 127, 1}) == 16);
  CHECK(headroom({127, 1, 0, 0, 0, 0, 0, 0, 1}) == 8);
  CHECK(headroom({0, 0, -128, 0, 0, 0, 0, -1}) == 4);
  CHECK(headroom({127, 2}) == 0);
}

}  // namespace
}  // namespace rt::test
