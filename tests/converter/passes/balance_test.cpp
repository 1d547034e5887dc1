#include "converter/quantize/balance.h"

#include <set>

#include "converter/quantize/center.h"
#include "converter/quantize/channels.h"
#include "tests/converter/passes/trial.h"

namespace rt::test {
namespace {

constexpr int64_t kWidth = 32;

bool always(const Node& /*node*/) { return true; }

/// A vector that is `usual`, but for one channel.
Value with_outlier(Trial& trial, float usual, float outlier) {
  std::vector<float> values(kWidth, usual);
  values[5] = outlier;
  return trial.graph->constant(Constant({kWidth}, values));
}

Value dense(Trial& trial, Value x, int64_t width = kWidth) {
  return linear(x, trial.weights({width, x.size(-1).value()}), trial.weights({width}));
}

/// Gives every channel a factor, checks that the results stay, and tells how many were free.
size_t scale_all(Trial& trial) {
  size_t free = 0;
  optimize(trial.graph);
  const std::string operators = trial.operators();
  const double error = trial.error_of([&](std::unique_ptr<Graph>& graph) {
    const Channels channels(*graph);
    std::set<size_t> seen;
    for (const Node* node : graph->nodes()) {
      for (const size_t channel : channels.of(node->outputs[0])) {
        if (channels.is_free(channel)) seen.insert(channel);
      }
    }
    free = seen.size();
    std::vector<double> factors(channels.count());
    for (double& factor : factors) factor = std::exp(2 * trial.random.real());
    graph = channels.scaled(factors);
  });
  CHECK(error < 1e-4);
  CHECK(trial.operators() == operators);
  return free;
}

TEST_CASE("factors pass along a residual stream, and through pools, groups and joins") {
  Trial trial;
  const Value stem = relu(trial.convolve(trial.input({1, 3, 8, 8}), 8));
  const Value inner = relu(trial.convolve(stem, 8, 8));
  const Value stream = relu(trial.convolve(inner, 8, 2) + stem);
  const Value side = trial.convolve(stream, 4);
  const Value joined =
      concat({stream, binary(BinaryFunction::Prelu, side, scalar_like(side, 0.5))}, 1);
  const Value pooled = lower::pool(joined, {{.taps = 2}, {.taps = 2}}, {Reduction::Max});
  trial.output(dense(trial, reduce(Reduction::Mean, pooled, {2, 3}, false)));
  CHECK(scale_all(trial) == 8 + 8 + 4);
}

TEST_CASE("factors pass through a gate's linear branch") {
  Trial trial;
  const Value x = trial.input({1, 6, kWidth});
  trial.output(dense(trial, unary(UnaryFunction::Silu, dense(trial, x, 10)) * dense(trial, x, 10)));
  CHECK(scale_all(trial) == 10);
}

TEST_CASE("factors follow an unbounded activation function as gains, also through squeeze-excite") {
  for (const UnaryFunction function :
       {UnaryFunction::Silu, UnaryFunction::HardSwish, UnaryFunction::Gelu}) {
    Trial trial;
    const Value stem = trial.convolve(trial.input({1, 3, 8, 8}), 8);
    // The sum before the function ties the stem to factors of 1.
    const Value x = unary(function, trial.convolve(stem, 8) + stem);
    const Value mean = reduce(Reduction::Mean, x, {2, 3}, false);
    const Value gate = unary(UnaryFunction::Sigmoid, dense(trial, mean, 8));
    trial.output(trial.convolve(reshape(gate, {1, 8, 1, 1}) * x, 4));
    CHECK(scale_all(trial) == 8);
  }
}

TEST_CASE("channels keep their scale where a factor could not be taken out again") {
  Trial trial;
  const Value x = trial.input({4, kWidth});
  Value y = dense(trial, x);
  SUBCASE("an output") { trial.output(y); }
  SUBCASE("a state") {
    const Value state = trial.graph->placeholder(y.type());
    trial.graph->states.push_back({state, y});
    trial.output(dense(trial, state + x));
  }
  SUBCASE("a sum with an input") { y = y + x; }
  SUBCASE("a bound other than zero") { y = clamp(y, 0, 6); }
  SUBCASE("an activation function") { y = unary(UnaryFunction::Tanh, y); }
  SUBCASE("a square") { y = y * y; }
  SUBCASE("a norm") { y = layer_norm(y, -1, {}, {}, 1e-5F); }
  SUBCASE("a part of the channels") { y = slice(y, 1, 3, 8); }
  SUBCASE("channels that become rows") { y = transpose(y, {1, 0}); }
  SUBCASE("channels that are split into rows") { y = reshape(y, {8, kWidth / 2}); }
  SUBCASE("shared weights") {
    const Value shared = trial.weights({kWidth, kWidth});
    y = linear(relu(linear(y, shared, {})), shared, {});
  }
  trial.output(dense(trial, y));
  CHECK(scale_all(trial) == 0);
}

/// The error of int8 in the graph that `build` makes, after a step that must not change the floats.
template <class Step>
double error_after(Step step, bool calibrated, const std::function<void(Trial&)>& build) {
  Trial trial;
  build(trial);
  const OneSample sample(trial.inputs);
  const double error = trial.error_of([&](std::unique_ptr<Graph>& graph) {
    optimize(graph);
    step(graph, sample, always, Options().progress);
  });
  CHECK(error < 1e-4);
  return trial.error_of_quantizing(calibrated);
}

const auto kNoStep = [](auto&&...) {};

TEST_CASE("balancing rescues a depthwise convolution from a loud channel, beside a dead one") {
  const auto build = [](Trial& trial) {
    const Value loudness = reshape(with_outlier(trial, 1, 100), {kWidth, 1, 1});
    std::vector<float> alive(kWidth, 1);
    alive[9] = 0;
    const Value mute = trial.graph->constant(Constant({kWidth, 1, 1}, alive));
    const Value x = relu(trial.convolve(trial.input({1, 3, 16, 16}), kWidth) * loudness * mute);
    trial.output(trial.convolve(relu(trial.convolve(x, kWidth, kWidth) / loudness), 8));
  };
  CHECK(error_after(balance_channels, true, build) < error_after(kNoStep, true, build) / 4);
}

TEST_CASE("gains rescue a depthwise convolution from a loud channel after SiLU") {
  const auto build = [](Trial& trial) {
    const Value loudness = reshape(with_outlier(trial, 1, 100), {kWidth, 1, 1});
    const Value x =
        unary(UnaryFunction::Silu, trial.convolve(trial.input({1, 3, 16, 16}), kWidth) * loudness);
    trial.output(trial.convolve(relu(trial.convolve(x, kWidth, kWidth) / loudness), 8));
  };
  CHECK(error_after(balance_channels, true, build) < error_after(kNoStep, true, build) / 4);
}

TEST_CASE("a norm's mean moves into the biases, also through a residual sum") {
  const auto build = [](Trial& trial) {
    const Value x =
        layer_norm(trial.input({64, kWidth}), -1, {}, with_outlier(trial, 0, 100), 1e-5F);
    const Value y = x + dense(trial, x);
    trial.output(y - reduce(Reduction::Mean, y, {0}, true));
  };
  for (const bool calibrated : {true, false}) {
    CHECK(error_after(center_norms, calibrated, build) <
          error_after(kNoStep, calibrated, build) / 4);
  }
}

TEST_CASE("a norm that is read otherwise keeps its mean") {
  for (const bool is_output : {true, false}) {
    const auto build = [&](Trial& trial) {
      const Value x = layer_norm(trial.input({8, kWidth}), -1, {}, trial.weights({kWidth}), 1e-5F);
      trial.output(dense(trial, x));
      trial.output(is_output ? x : softmax(x, -1));
    };
    CHECK(error_after(center_norms, true, build) == error_after(kNoStep, true, build));
  }
}

}  // namespace
}  // namespace rt::test
