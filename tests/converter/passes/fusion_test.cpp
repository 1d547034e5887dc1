#include "converter/lower/elementwise.h"
#include "converter/passes/passes.h"
#include "tests/converter/passes/trial.h"

namespace rt::test {
namespace {

constexpr double kRounding = 1e-5;

Value row_mean(Value x) { return reduce(Reduction::Mean, x, {-1}, true); }

TEST_CASE_FIXTURE(Trial, "GELU is found however it is spelled") {
  const Value x = input({5, 37});
  UnaryFunction expected = UnaryFunction::Gelu;
  SUBCASE("by division") { output(x * (unary(UnaryFunction::Erf, x / M_SQRT2) + 1) * 0.5); }
  SUBCASE("by halving first") { output(x * 0.5 * (unary(UnaryFunction::Erf, x * M_SQRT1_2) + 1)); }
  SUBCASE("by tanh") {
    expected = UnaryFunction::GeluTanh;
    const Value inner = (x + x * x * x * 0.044715) * std::sqrt(2 / M_PI);
    output(x * 0.5 * (unary(UnaryFunction::Tanh, inner) + 1));
  }
  CHECK(error_of(optimize) < kRounding);
  REQUIRE(operators() == "Unary");
  CHECK(graph->nodes()[0]->attributes.unary == expected);
}

TEST_CASE_FIXTURE(Trial, "a function that only resembles GELU is left alone") {
  const Value x = input({5, 37});
  output(x * (unary(UnaryFunction::Erf, x / 1.42) + 1) * 0.5);
  CHECK(error_of(optimize) == 0);
}

TEST_CASE_FIXTURE(Trial, "a spelled-out layer norm becomes one operator") {
  Value x = input({3, 4, 21});
  SUBCASE("centered") { x = x - row_mean(x); }
  SUBCASE("by the root mean square") {}
  output(x / unary(UnaryFunction::Sqrt, row_mean(x * x) + 1e-5) * weights({21}) + weights({21}));
  CHECK(error_of(optimize) < kRounding);
  CHECK(operators() == "LayerNorm");
}

TEST_CASE_FIXTURE(Trial, "attention takes in its scale and mask, and needs no transpose") {
  const auto heads = [&](int64_t length) {
    return transpose(input({2, length, 3, 8}), {0, 2, 1, 3});
  };
  const Value query = heads(5);
  const Value key = heads(7);
  const Value scores = matmul(query, transpose(key, {0, 1, 3, 2})) / 3 + input({2, 1, 1, 7});
  output(transpose(matmul(softmax(scores, -1), heads(7)), {0, 2, 1, 3}));
  CHECK(error_of(optimize) < kRounding);
  CHECK(operators() == "Attention");
}

TEST_CASE_FIXTURE(Trial, "attention takes in a guard against NaN, and repeated heads") {
  const auto heads = [&](int64_t count) {
    return transpose(input({2, 5, count, 8}), {0, 2, 1, 3});
  };
  const auto repeated = [&] {
    return reshape(expand(unsqueeze(heads(2), 2), {2, 2, 3, 5, 8}), {2, 6, 5, 8});
  };
  const Value mask = graph->constant(Constant({5, 1}, std::vector<float>{0, -INFINITY, 0, 0, 0}));
  const Value p = softmax(matmul(heads(6), transpose(repeated(), {0, 1, 3, 2})) + mask, -1);
  const Value guarded = select(lower::is_nan(p), scalar_like(p, 0), p);
  output(transpose(matmul(guarded, repeated()), {0, 2, 1, 3}));
  CHECK(error_of(optimize) < kRounding);
  CHECK(operators() == "Attention");
}

TEST_CASE_FIXTURE(Trial, "a residual block is two convolutions, reordered only at its edges") {
  const auto batch_norm = [&](Value x) { return x * weights({6, 1, 1}) + weights({6, 1, 1}); };
  const Value x = input({2, 6, 9, 7});
  const Value inner = relu(batch_norm(convolve(x, 6)));
  output(relu(batch_norm(convolve(inner, 6)) + x));
  CHECK(error_of(optimize) < kRounding);
  CHECK(operators() == "Transpose Conv Conv Transpose");
}

TEST_CASE_FIXTURE(Trial, "channels stay last through pools and concatenation") {
  const Value x = convolve(input({1, 3, 8, 8}), 4);
  const lower::WindowAxis axis = {.taps = 2, .stride = 2};
  const Value joined = concat({x, convolve(x, 4, 4)}, 1);
  output(convolve(lower::pool(joined, {axis, axis}, {}), 5));
  CHECK(error_of(optimize) < kRounding);
  CHECK(operators() == "Transpose Conv DepthwiseConv Concat Pool Conv Transpose");
}

TEST_CASE_FIXTURE(Trial, "a shuffle of channels leaves them last") {
  const Value halves = reshape(convolve(input({2, 3, 5, 4}), 6), {2, 2, 3, 5, 4});
  const Value shuffled = reshape(transpose(halves, {0, 2, 1, 3, 4}), {2, 6, 5, 4});
  output(convolve(slice(shuffled, 1, 0, 3), 4));
  CHECK(error_of(optimize) < kRounding);
  CHECK(operators() == "Transpose Conv Transpose Slice Conv Transpose");
  CHECK(graph->nodes().end()[-3]->outputs[0].shape() == Sizes{2, 5, 4, 3});
}

TEST_CASE_FIXTURE(Trial, "a product takes in nothing out of turn") {
  const Value y = linear(input({4, 9}), weights({6, 9}), {});
  SUBCASE("a scale after its activation") { output(relu(y) * weights({6})); }
  SUBCASE("an activation that another user must not see") {
    output(relu(y));
    output(y);
  }
  SUBCASE("a subtraction from a constant") { output(weights({6}) - y); }
  SUBCASE("a scale for each row") { output(y * weights({4, 1})); }
  CHECK(error_of(optimize) < kRounding);
  CHECK(graph->nodes().size() == 2);
}

TEST_CASE_FIXTURE(Trial, "an index over two axes counts them in their transposed order") {
  const Value x = input({2, 3});
  inputs[0] = Constant({2, 3}, std::vector<float>{0, 0, 9, 0, 0, 0});
  output(reduce(Reduction::ArgMax, transpose(x, {1, 0}), {0, 1}, true));
  optimize(graph);
  CHECK(numbers_of(run_graph(*graph, inputs)[0]) == std::vector<double>{4});
}

}  // namespace
}  // namespace rt::test
