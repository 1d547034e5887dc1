// The driver follows the formula of runtime/core/ops/conv.h for any matrices, so these are random.
#include "kernels/drivers/toom_cook.h"

#include <algorithm>

#include "kernels/packing.h"
#include "tests/kernels/every_set.h"

namespace rt::test {
namespace {

using namespace kernels;

struct Case {
  size_t lines, channels, filters;
  int width, dilation, before;
  size_t points, outputs, segments;
  bool has_slopes;
};

void check_case(const Case& c) {
  Random random;
  const auto floats = [&](size_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random.integer(-1000, 1000)) / 999;
    return values;
  };
  const size_t width = c.width + 3;
  const size_t depth = c.segments * c.channels;
  const std::vector<float> x = floats(c.lines * c.width * c.channels);
  const std::vector<float> weights = floats(c.points * c.filters * depth);
  const std::vector<float> into = floats(c.points * c.points);
  const std::vector<float> back = floats(c.outputs * c.points);
  const std::vector<float> slopes = floats(c.channels);
  const std::vector<float> bias = floats(c.filters);

  const auto input = [&](size_t line, size_t padded, size_t channel) {
    const int pixel = static_cast<int>(padded) - c.before;
    if (pixel < 0 || pixel >= c.width) return 0.0F;
    const float value = x[(line * c.width + pixel) * c.channels + channel];
    return value < 0 && c.has_slopes ? value * slopes[channel] : value;
  };
  std::vector<float> expected;
  std::vector<float> transformed(c.points * depth);
  for (size_t row = 0; row < c.lines * width; ++row) {
    const size_t k = row % width / c.dilation % c.outputs;
    const size_t start = row % width - k * c.dilation;
    for (size_t at = 0; at < transformed.size(); ++at) {
      transformed[at] = 0;
      for (size_t j = 0; j < c.points; ++j) {
        const size_t pixel = start + (at % depth / c.channels * c.outputs + j) * c.dilation;
        transformed[at] = std::fma(into[at / depth * c.points + j],
                                   input(row / width, pixel, at % c.channels), transformed[at]);
      }
    }
    for (size_t n = 0; n < c.filters; ++n) {
      float sum = 0;
      for (size_t i = 0; i < c.points; ++i) {
        float product = 0;
        for (size_t at = 0; at < depth; ++at) {
          product = std::fma(transformed[i * depth + at], weights[(i * c.filters + n) * depth + at],
                             product);
        }
        sum = std::fma(back[k * c.points + i], product, sum);
      }
      expected.push_back(sum + bias[n]);
    }
  }

  const size_t matrix = round_up(c.filters, kPanel) * depth;
  const Guarded<float> packed(c.points * matrix);
  for (size_t i = 0; i < c.points; ++i) {
    pack_nk16n(&weights[i * c.filters * depth], c.filters, depth, sizeof(float),
               packed.data() + i * matrix);
  }
  const Guarded<float> guarded(x);
  Product product{.window = {.batch = c.lines,
                             .x = {c.width, static_cast<int>(width), 2, 1, c.dilation, c.before},
                             .channels = c.channels},
                  .input = guarded.data(),
                  .weights = packed.data(),
                  .output = {.channels = c.filters, .bias = bias.data()}};
  const ToomCook form{c.points,    c.outputs,   c.segments,
                      into.data(), back.data(), c.has_slopes ? slopes.data() : nullptr};
  size_t scratch = 0;
  for (const KernelSet& set : kernel_sets()) {
    scratch = std::max(scratch, static_cast<size_t>(toom_cook_scratch(set, product, form)));
  }
  const auto run = [&](const Context& context, float* result) {
    product.output.result = result;
    convolve_toom_cook(context, product, form);
  };
  check_same(on_every_set<float>(expected.size(), run, scratch), expected);
}

TEST_CASE("the Toom-Cook form gives the bits of its formula") {
  for (const Case& c : std::initializer_list<Case>{{1, 16, 16, 290, 1, 1, 4, 2, 1, false},
                                                   {2, 5, 19, 150, 3, 7, 10, 5, 2, true},
                                                   {1, 2, 270, 9, 2, 0, 6, 4, 1, true},
                                                   {3, 33, 1, 1, 12, 40, 16, 9, 3, true},
                                                   {1, 3, 2, 400, 64, 64, 3, 2, 1, false},
                                                   {1, 520, 3, 4, 1, 2, 1, 1, 2, true}}) {
    INFO(c.channels, " channels");
    check_case(c);
  }
}

}  // namespace
}  // namespace rt::test
