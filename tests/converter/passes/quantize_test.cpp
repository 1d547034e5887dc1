#include "converter/quantize/histogram.h"
#include "converter/quantize/matrices.h"
#include "converter/quantize/round_weights.h"
#include "kernels/packing.h"
#include "tests/converter/passes/trial.h"

namespace rt::test {
namespace {

TEST_CASE("rounded weights keep their headroom, and stay close") {
  Random random;
  const int64_t depth = 70;
  const Constant weights = random_floats(random, {9, depth});
  for (const int headroom : {4, 8, 16}) {
    const IntegerWeights rounded = round_weights(weights, headroom);
    std::map<std::array<int64_t, 4>, int> sums;
    for (int64_t i = 0; i < 9 * depth; ++i) {
      const int q = rounded.values.as<int8_t>()[i];
      const int64_t k = i % depth;
      sums[{i / depth, k / headroom, k % 4 / 2, q < 0}] += std::abs(q);
      CHECK(std::abs(q * rounded.scales[i / depth] - weights.as<float>()[i]) < 0.04);
    }
    for (const auto& [lane, sum] : sums) CHECK(sum <= 128);
  }
}

/// Inputs that move together, about a mean that is far from zero.
void correlate(Constant& inputs, Random& random) {
  float level = 0;
  for (float& x : inputs.as<float>()) {
    level = 0.98F * level + 0.1F * random.real();
    x = 2 + level;
  }
}

TEST_CASE("weights fitted to their inputs halve the error, and keep their headroom") {
  for (const int64_t groups : {0, 1, 2}) {
    const auto error = [&](bool fitted) {
      Trial trial;
      const Value x = trial.input(groups == 0 ? Shape{256, 150} : Shape{1, 16, 16, 24});
      correlate(trial.inputs[0], trial.random);
      trial.output(groups == 0 ? linear(x, trial.weights({20, 150}), {})
                               : trial.convolve(transpose(x, {0, 3, 1, 2}), 20, groups));
      const double result = trial.error_of([&](std::unique_ptr<Graph>& graph) {
        optimize(graph);
        const OneSample sample(trial.inputs);
        const Ranges ranges = calibrate(*graph, sample, Options().progress);
        const Plan plan = make_plan(*graph, ranges, {});
        MomentsByNode moments;
        if (fitted) {
          moments = measure_inputs(*graph, {plan.begin()->first}, sample, Options().progress);
        }
        graph = Quantizer(*graph, ranges, std::move(moments)).apply(plan);
      });
      const Constant& integers = *trial.graph->nodes()[1]->inputs[1].constant();
      const int64_t depth = integers.shape().back();
      CHECK(kernels::headroom_of(integers.as<int8_t>().data(), 20, depth) == 16);
      return result;
    };
    CHECK(error(true) < error(false) / 2);
  }
}

TEST_CASE("the factors of a matrix multiply back to it") {
  constexpr size_t kSize = 150;
  Random random;
  const std::vector<float> rows = random.reals(400 * kSize);
  std::vector<float> matrix(kSize * kSize);
  for (size_t i = 0; i < matrix.size(); ++i) {
    for (size_t r = 0; r < rows.size(); r += kSize) {
      matrix[i] += rows[r + i / kSize] * rows[r + i % kSize];
    }
  }
  std::vector<float> factors = matrix;
  REQUIRE(factor_from_the_end(factors, kSize));
  const auto lower = [&](size_t k, size_t j) { return k == j ? 1 : factors[k * kSize + j]; };
  double worst = 0;
  for (size_t i = 0; i < kSize; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      double sum = 0;
      for (size_t k = i; k < kSize; ++k) sum += lower(k, i) * factors[k * kSize + k] * lower(k, j);
      worst = std::max(worst, std::abs(sum - matrix[i * kSize + j]));
    }
  }
  CHECK(worst < 1e-3);
  std::vector<float> indefinite = {1, 2, 2, 1};
  CHECK_FALSE(factor_from_the_end(indefinite, 2));
}

TEST_CASE("a range has the least squared error, with clipping counted 16 times") {
  constexpr int kRepeats = 800;
  Random random;
  const std::vector<float> values = random.reals(100000, 0, 1);
  Histogram histogram;
  for (int i = 0; i < kRepeats; ++i) histogram.add(values);
  // Samples that all reach equally far show no tail beyond them.
  for (int i = 0; i < 4; ++i) histogram.add(std::array{20.0F});
  const auto squared_error = [&](double step) {
    double sum = 0;
    for (const float x : values) sum += std::pow(x - step * std::round(x / step), 2);
    return kRepeats * sum + 4 * 16 * std::pow(20 - 255 * step, 2);
  };
  double least = INFINITY;
  for (int top = 1; top <= 20; ++top) least = std::min(least, squared_error(top / 255.0));

  const Quantization best = histogram.best_quantization();
  CHECK(best.zero_point() == 0);
  CHECK(squared_error(best.scale()) < 1.02 * least);
  CHECK(least < 0.5 * squared_error(20 / 255.0));
}

TEST_CASE("a range from few samples reaches past them if their tail is long") {
  const auto top_of = [](const std::vector<float>& values) {
    Histogram histogram;
    for (const float x : values) histogram.add(std::array{x});
    return 255 * histogram.best_quantization().scale();
  };
  CHECK(top_of({1, 2, 4, 8}) > 16);
  CHECK(top_of({1, 6, 6, 6, 6}) == doctest::Approx(6));
}

TEST_CASE_FIXTURE(Trial, "a calibrated network stays in bytes from edge to edge") {
  const Value x = relu(convolve(input({1, 3, 12, 12}), 8));
  const lower::WindowAxis axis = {.taps = 2, .stride = 2};
  const Value block = relu(convolve(relu(convolve(x, 8, 8)), 8) + x);
  output(convolve(lower::pool(block, {axis, axis}, {}), 5));
  CHECK(error_of_quantizing(true) < 0.03);
  CHECK(operators() == "Quantize Transpose Conv DepthwiseConv Conv Pool Conv Transpose");
}

TEST_CASE_FIXTURE(Trial, "dynamic quantization measures a shared input once") {
  const Value x = input({6, 40});
  output(linear(x, weights({17, 40}), weights({17})));
  output(linear(x, weights({3, 40}), {}));
  CHECK(error_of_quantizing(false) < 0.02);
  CHECK(operators() == "DynamicQuantize Linear Linear");
}

TEST_CASE_FIXTURE(Trial, "a loud row costs a quiet one no precision") {
  const Value y = linear(input({2, 40}), weights({17, 40}), {});
  for (float& x : inputs[0].as<float>().first(40)) x *= 1e4F;
  output(slice(y, 0, 1, 1));
  CHECK(error_of_quantizing(false) < 0.02);
}

TEST_CASE_FIXTURE(Trial,
                  "a linear layer that gives or adds bytes keeps 8 bits where others get 4") {
  const Quantization bytes(0.125F, 128);
  const Value y = linear(input({6, 20}), weights({17, 20}), {});
  SUBCASE("gives") { output(dequantize(quantize(y, bytes), bytes)); }
  SUBCASE("adds") { output(y + dequantize(quantize(input({6, 17}), bytes), bytes)); }
  optimize(graph);
  CHECK(error_of([](std::unique_ptr<Graph>& changed) {
          const QuantizeOptions options = {.mode = QuantizeMode::Dynamic, .weight_bits = 4};
          changed = Quantizer(*changed, {}).apply(make_plan(*changed, {}, options));
        }) < 0.02);
  CHECK(operators().find("DynamicQuantize Linear") != std::string::npos);
}

}  // namespace
}  // namespace rt::test
