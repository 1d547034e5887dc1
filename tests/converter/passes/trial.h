// A graph with random inputs and weights, to run before and after a pass.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "converter/ir/build.h"
#include "converter/lower/window.h"
#include "converter/passes/passes.h"
#include "converter/quantize/apply_plan.h"
#include "tests/converter/support/run_graph.h"

namespace rt::test {

using namespace converter;

class OneSample final : public Samples {
 public:
  explicit OneSample(Sample sample) : sample_(std::move(sample)) {}
  size_t size() const override { return 1; }
  void for_each(const std::function<void(const Sample&)>& visit) const override { visit(sample_); }

 private:
  Sample sample_;
};

struct Trial {
  Value input(const Shape& shape) {
    inputs.push_back(random_floats(random, shape, -3, 3));
    const Type type = {DType::Float32, Sizes(shape.begin(), shape.end())};
    return graph->add_input(std::to_string(inputs.size()), type);
  }
  Value weights(const Shape& shape) { return graph->constant(random_floats(random, shape)); }
  void output(Value y) { graph->outputs.push_back({std::to_string(graph->outputs.size()), y}); }

  /// A 3×3 convolution of [B, C, H, W] that keeps the height and the width.
  Value convolve(Value x, int64_t channels, int64_t groups = 1) {
    const lower::WindowAxis axis = {.taps = 3, .before = 1, .after = 1};
    const Value filters = weights({channels, x.size(1).value() / groups, 3, 3});
    return lower::convolution(x, filters, weights({channels}), {axis, axis}, groups);
  }

  /// The largest change that `pass` makes to an output, as a share of that output's range.
  double error_of(const std::function<void(std::unique_ptr<Graph>&)>& pass) {
    const Tensors before = run_graph(*graph, inputs);
    pass(graph);
    const Tensors after = run_graph(*graph, inputs);
    double worst = 0;
    for (size_t i = 0; i < before.size(); ++i) {
      REQUIRE(after[i].shape() == before[i].shape());
      const std::vector<double> expected = numbers_of(before[i]);
      const std::vector<double> actual = numbers_of(after[i]);
      const auto [low, high] = std::ranges::minmax(expected);
      for (size_t j = 0; j < expected.size(); ++j) {
        const double error = std::abs(actual[j] - expected[j]) / (high - low);
        worst = std::isnan(error) ? INFINITY : std::max(worst, error);
      }
    }
    return worst;
  }

  double error_of_quantizing(bool calibrated) {
    return error_of([&](std::unique_ptr<Graph>& changed) {
      optimize(changed);
      const Ranges ranges =
          calibrated ? calibrate(*changed, OneSample(inputs), Options().progress) : Ranges();
      changed = Quantizer(*changed, ranges).apply(make_plan(*changed, ranges, {}));
    });
  }

  /// The operators in order, without the reshapes, which cost nothing.
  std::string operators() const {
    std::string names;
    for (const Node* node : graph->nodes()) {
      if (node->op == Op::Reshape) continue;
      names += (names.empty() ? "" : " ") + std::string(schema::EnumNameOp(node->op));
    }
    return names;
  }

  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  Random random;
  Tensors inputs;
};

inline Value relu(Value x) { return clamp(x, 0, INFINITY); }

}  // namespace rt::test
