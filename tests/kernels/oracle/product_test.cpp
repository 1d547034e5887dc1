// The scalar products, which define the others, against oneDNN.
#include <doctest/doctest.h>

#include <cmath>

#include "tests/kernels/oracle/onednn_convolution.h"
#include "tests/kernels/product_case.h"

namespace rt::test {
namespace {

/// Gives our result and oneDNN's.
template <class T>
std::pair<std::vector<T>, std::vector<T>> run_both(const ProductCase& c) {
  std::vector<T> ours(c.results());
  std::memcpy(ours.data(), c.run(kernels::kernel_sets()[0]).data(), ours.size() * sizeof(T));

  std::vector<T> theirs(c.results());
  kernels::Product product = c.product;
  const auto input = product.integer ? c.input_bytes : as_bytes(c.input_floats);
  const auto weights = product.integer ? as_bytes(c.weight_bytes) : as_bytes(c.weight_floats);
  product.input = input.data();
  product.output.result = theirs.data();
  OnednnConvolution(product, weights.data()).run();
  return {ours, theirs};
}

TEST_CASE("products agree with oneDNN") {
  struct Layer {
    kernels::Window window;
    size_t channels, groups;
  };
  const kernels::WindowAxis same = window_axis(9, 3, 1, 1, 1, 1);
  const kernels::WindowAxis first = window_axis(20, 7, 2, 1, 3, 3);
  const kernels::WindowAxis dilated = window_axis(11, 3, 1, 2, 2, 1);
  const kernels::WindowAxis strided = window_axis(12, 5, 2, 1, 1, 2);
  const std::vector<Layer> layers = {
      {{.batch = 1, .channels = 300}, 50, 1}, {{.batch = 21, .channels = 67}, 35, 1},
      {{1, first, first, 3}, 24, 1},          {{2, same, same, 20}, 19, 1},
      {{1, dilated, strided, 12}, 18, 3},     {{2, same, same, 40}, 40, 40},
      {{1, strided, dilated, 19}, 19, 19}};

  Random random;
  for (size_t i = 0; i < layers.size(); ++i) {
    CAPTURE(i);
    const auto make = [&](bool integer) {
      // On AVX2, oneDNN saturates with larger weights.
      const auto& [window, channels, groups] = layers[i];
      ProductCase c = random_product(random, integer, window, channels, groups, 64);
      c.depthwise = groups == channels;
      return c;
    };
    const auto [our_sums, their_sums] = run_both<int32_t>(make(true));
    CHECK((our_sums == their_sums));

    const auto [ours, theirs] = run_both<float>(make(false));
    for (size_t j = 0; j < ours.size(); ++j) REQUIRE(std::abs(ours[j] - theirs[j]) < 1e-4F);
  }
}

}  // namespace
}  // namespace rt::test
