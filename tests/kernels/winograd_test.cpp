// 3×3 convolutions in Winograd's form.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/integer_kernels.h"
#include "tests/kernels/product_checks.h"
#include "tests/kernels/runnable_sets.h"

namespace rt::test {
namespace {

using namespace kernels;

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

/// Runs each variant of each set in Winograd's form, whatever the CPU and the costs.
void check_winograd(const ProductCase& c, size_t threads = 3) {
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
      CHECK((c.run(set, threads) == expected));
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

TEST_CASE("Winograd's form is exact whatever part of the last tiles lies below the image") {
  Random random;
  // Blocks end inside an image and inside its last tiles, and some hold only those.
  for (const auto& [batch, height, width] :
       {std::array{1, 5, 150}, {1, 7, 7}, {2, 8, 11}, {7, 10, 13}, {3, 3, 90}}) {
    const Window window{static_cast<size_t>(batch), window_axis(height, 3, 1, 1, 1, 1),
                        window_axis(width, 3, 1, 1, 1, 1), 16};
    ProductCase c = random_product(random, true, window, 16);
    add_random_output_stage(random, c);
    check_winograd(c);
  }
}

TEST_CASE("Winograd's form is exact however many threads share the cache") {
  Random random;
  const WindowAxis axis = window_axis(12, 3, 1, 1, 1, 1);
  ProductCase c = random_product(random, true, {1, axis, axis, 512}, 5);
  impose_headroom(c, 16);
  for (const size_t threads : {1, 3, 64}) check_winograd(c, threads);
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

TEST_CASE("3x3 convolutions are exact for the largest sums") {
  Random random;
  // Winograd's form holds sums below 2^25, which the first of each pair just stays under.
  const std::array<std::array<int, 2>, 4> cases = {{{0, 112}, {0, 128}, {4, 224}, {4, 240}}};
  for (const auto [headroom, channels] : cases) {
    const WindowAxis axis = window_axis(18, 3);
    ProductCase c =
        random_product(random, true, {1, axis, axis, static_cast<size_t>(channels)}, 16);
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

}  // namespace
}  // namespace rt::test
