// Every kernel set against a plain loop over the formula of runtime/core/ops/product.h, bit for
// bit.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/drivers/im2col.h"
#include "kernels/float_kernels.h"
#include "kernels/integer_kernels.h"
#include "kernels/vector_kernels.h"
#include "tests/kernels/every_set.h"
#include "tests/kernels/product_case.h"
#include "tests/kernels/runnable_sets.h"

namespace rt::test {
namespace {

using namespace kernels;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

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
  return std::clamp(v, stage.min, stage.max);
}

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
#if defined(__arm__)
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

/// Cuts the weights down to a headroom, which leaves many lanes exactly at its bound.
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

/// Switches each term of the formula on or off by chance.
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
      c.weight_sums = random.integers<int32_t>(stage.channels, -500, 500);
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
  if (one_in(4)) stage.unary = one_in(2) ? Unary::Gelu : Unary::HardSwish;
  if (one_in(2)) stage.min = random.real(-1, 0.2F);
  if (one_in(2)) stage.max = random.real(0.5F, 3);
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

/// An output stage as the converter writes it for bytes, with the result's scale folded in.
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

TEST_CASE("3x3 convolutions over many channels are exact, whichever way they are summed") {
  Random random;
  for (int trial = 0; trial < 16; ++trial) {
    CAPTURE(trial);
    const auto axis = [&](int size) {
      return window_axis(size, 3, 1, 1, random.integer(0, 2), random.integer(0, 2));
    };
    const Window window{trial % 4 == 1 ? 2U : 1U, axis(trial == 0 ? 4 : random.integer(11, 18)),
                        axis(trial == 0 ? 290 : random.integer(11, 18)),
                        trial % 4 == 2 ? 144U : 32U};
    ProductCase c = random_product(random, true, window, random.integer(17, 40));
    impose_headroom(c, std::array{0, 16, 8}[trial % 3]);
    add_random_output_stage(random, c);
    check_all_sets(c);
  }
}

#if defined(__x86_64__)
/// Runs each variant of each set in Winograd's form, whatever the CPU and the costs.
void check_winograd(const ProductCase& c) {
  const std::vector<uint8_t> expected = expected_result(c);
  for (KernelSet set : runnable_sets()) {
    IntegerKernels integer = *set.integer;
    set.integer = &integer;
    for (const WinogradKernels* next = integer.winograd; next != nullptr; next = next->variant) {
      INFO(std::string(set.name), " with ", c.product.window.channels, " channels and ",
           c.product.rows(), " pixels");
      WinogradKernels winograd = *next;
      winograd.costs = {.direct = {1, 1, 1, 1}};
      winograd.variant = nullptr;
      integer.winograd = &winograd;
      REQUIRE(c.route(set) == "winograd");
      CHECK((c.run(set, 3) == expected));
    }
  }
}

TEST_CASE("Winograd's form is exact on every set that has it, even where it does not pay") {
  Random random;
  for (const size_t channels : {16, 17, 22, 48, 63, 131, 144}) {
    const Window window{2, window_axis(6, 3, 1, 1, 1, 0), window_axis(75, 3, 1, 1, 2, 1), channels};
    ProductCase c = random_product(random, true, window, 41);
    impose_headroom(c, 16);
    check_winograd(c);
  }
}

TEST_CASE("Winograd's form takes any number of tiles, within the scratch of a larger image") {
  Random random;
  for (int tiles = 1; tiles <= 70; ++tiles) {
    const Window window{1, window_axis(3, 3), window_axis(4 * tiles, 3, 1, 1, tiles % 9, 1), 33};
    ProductCase c = random_product(random, true, window, 17);
    c.product.padding = static_cast<uint8_t>(random.integer(0, 255));
    check_winograd(c);
    Product larger = c.product;
    larger.window.x.output += 4;
    for (const KernelSet& set : kernel_sets()) {
      CHECK(choose_convolution(set, c.product).scratch_bytes <=
            choose_convolution(set, larger).scratch_bytes);
    }
  }
}

TEST_CASE("Winograd's form is exact where the transformed inputs and weights are largest") {
  Random random;
  // Each image has 255 wherever one point's transform is positive, or wherever it is negative.
  const std::array<std::array<int, 6>, 6> signs = {{{1, 0, -1, 0, 1, 0},
                                                    {0, -1, -1, 1, 1, 0},
                                                    {0, 1, -1, -1, 1, 0},
                                                    {0, -1, -1, 1, 1, 0},
                                                    {0, 1, -1, -1, 1, 0},
                                                    {0, 1, 0, -1, 0, 1}}};
  ProductCase c = random_product(random, true, {72, window_axis(6, 3), window_axis(6, 3), 16}, 8);
  for (size_t i = 0; i < c.input_bytes.size(); ++i) {
    const size_t pixel = i / 16 % 36, image = i / 16 / 36;
    const int sign = signs[image % 6][pixel / 6] * signs[image / 6 % 6][pixel % 6];
    c.input_bytes[i] = sign == (image < 36 ? 1 : -1) ? 255 : 0;
  }
  // Each column has one sign throughout, or turns it in the middle line or column of the window.
  for (size_t i = 0; i < c.weight_bytes.size(); ++i) {
    const size_t tap = i / 16 % 9, n = i / 16 / 9;
    const size_t turns = (n & 1) + (tap / 3 == 1 ? n >> 1 & 1 : 0) + (tap % 3 == 1 ? n >> 2 : 0);
    c.weight_bytes[i] = turns % 2 == 0 ? 127 : -128;
  }
  check_winograd(c);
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
  CHECK(skipping >= 20);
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

TEST_CASE("3x3 convolutions are exact for the largest sums") {
  Random random;
  // Winograd's form holds sums below 2^25, which the first of each pair just stays under.
  const std::array<std::array<int, 2>, 4> cases = {{{0, 112}, {0, 128}, {4, 224}, {4, 240}}};
  for (const auto [headroom, channels] : cases) {
    const WindowAxis axis = window_axis(30, 3);
    ProductCase c =
        random_product(random, true, {1, axis, axis, static_cast<size_t>(channels)}, 48);
    std::ranges::fill(c.input_bytes, 255);
    std::ranges::fill(c.weight_bytes, -128);
    impose_headroom(c, headroom);
    for (const KernelSet& set : kernel_sets()) {
      const bool small_enough = channels == 112 || channels == 224;
      CHECK((c.route(set) == "winograd") == (small_enough && set.integer->winograd != nullptr));
    }
    check_all_sets(c);
  }
}
#endif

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
