#include "converter/passes/passes.h"
#include "converter/quantize/calibrate.h"
#include "tests/converter/passes/trial.h"

namespace rt::test {
namespace {

/// Hides the last two of eight columns.
Value hide(Value x, float fill, bool by_adding) {
  Graph& graph = x.graph();
  const Value shown = binary(BinaryFunction::Less, iota(graph, 8), size_scalar(graph, 6));
  const Value hidden = scalar(graph, fill);
  return by_adding ? x + select(shown, scalar(graph, 0), hidden) : select(shown, x, hidden);
}

TEST_CASE("masked scores get no range, and stay float through softmax") {
  for (const float fill : {-1e4F, -1e9F, -3.4e38F, -INFINITY}) {
    for (const bool by_adding : {false, true}) {
      Trial trial;
      const Value scores = linear(trial.input({5, 20}), trial.weights({8, 20}), {}) * 0.25;
      trial.output(linear(softmax(hide(scores, fill, by_adding), -1), trial.weights({4, 8}), {}));
      CHECK(trial.error_of_quantizing(true) < 0.02);
    }
  }
}

TEST_CASE_FIXTURE(Trial, "an infinite mask becomes finite where it enters a quantized product") {
  const Constant identity_rows({2, 8}, std::vector<float>{1, 0, 0, 0, 0, 0, 0, 0,  //
                                                          0, 0, 0, 0, 0, 0, 0, 1});
  output(linear(hide(input({1, 8}), -INFINITY, false), graph->constant(identity_rows), {}));
  // Data beyond the bound passes unchanged.
  inputs[0].as<float>()[0] = 155;
  const Ranges ranges = calibrate(*graph, OneSample(inputs), Options().progress);
  CHECK_FALSE(ranges.contains(graph->nodes().back()->inputs[0].id()));

  graph = Quantizer(*graph, ranges, {}, 100).apply(make_plan(*graph, ranges, {}));
  const std::vector<double> results = numbers_of(run_graph(*graph, inputs)[0]);
  CHECK(results[0] == doctest::Approx(155).epsilon(0.005));
  CHECK(results[1] == doctest::Approx(-100).epsilon(0.005));
}

TEST_CASE("a large finite constant that reaches no softmax is data") {
  for (const bool calibrated : {false, true}) {
    for (const float number : {-1e4F, -32768.0F, 1e9F}) {
      Trial trial;
      const Value x = trial.input({5, 8}) * (number / 4);
      trial.output(linear(x, trial.weights({8, 8}), {}));
      trial.output(linear(hide(x, number, false), trial.weights({8, 8}), {}));
      trial.output(linear(hide(x, number, true), trial.weights({8, 8}), {}));
      CHECK(trial.error_of_quantizing(calibrated) < 0.02);
    }
  }
}

}  // namespace
}  // namespace rt::test
