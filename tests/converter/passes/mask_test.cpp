#include "converter/passes/passes.h"
#include "converter/quantize/calibrate.h"
#include "converter/quantize/masks.h"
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

void bound_all(std::unique_ptr<Graph>& graph, float limit) {
  bound_masks(graph, limit, [](const Node& /*product*/) { return true; });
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

TEST_CASE_FIXTURE(Trial, "a mask that enters a product becomes finite, and the range covers it") {
  const Constant identity_rows({2, 8}, std::vector<float>{1, 0, 0, 0, 0, 0, 0, 0,  //
                                                          0, 0, 0, 0, 0, 0, 0, 1});
  output(linear(hide(input({1, 8}), -INFINITY, false), graph->constant(identity_rows), {}));
  bound_all(graph, 100);
  CHECK(numbers_of(run_graph(*graph, inputs)[0]) ==
        std::vector<double>{inputs[0].as<float>()[0], -100});

  const Ranges ranges = calibrate(*graph, OneSample(inputs), Options().progress);
  const Quantization range = ranges.at(graph->nodes().back()->inputs[0].id());
  CHECK(-range.zero_point() * range.scale() == doctest::Approx(-100).epsilon(0.005));
  CHECK_FALSE(ranges.contains(graph->nodes().front()->outputs[0].id()));
}

TEST_CASE_FIXTURE(Trial, "a large scale or offset is no mask") {
  Value x = input({5, 20});
  SUBCASE("a scale") { x = x * -32768; }
  SUBCASE("an offset") { x = x + -101325; }
  output(linear(x, weights({8, 20}), {}));
  CHECK(error_of([](std::unique_ptr<Graph>& bounded) { bound_all(bounded, 255); }) == 0);
}

}  // namespace
}  // namespace rt::test
