#include "converter/limits.h"

#include <doctest/doctest.h>

#include "converter/error.h"
#include "converter/ir/build.h"
#include "converter/passes/passes.h"
#include "tests/converter/support/run_graph.h"

namespace rt::converter {
namespace {

using doctest::Contains;

/// A graph that is built under low limits.
struct Limited {
  Limited() {
    limits() = {.nodes = 1000, .nesting = 3, .constant_bytes = 1 << 20, .folding_steps = 1 << 21};
  }
  ~Limited() { limits() = {}; }

  Value input(const Sizes& shape) { return graph->add_input("x", {DType::Float32, shape}); }
  Value counting(int64_t count) { return cast(iota(*graph, count), DType::Float32); }

  Budget budget;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
};

template <class Step>
void repeat(int count, Step step) {
  for (int i = 0; i < count; ++i) step();
}

TEST_CASE_FIXTURE(Limited, "nodes count even if they repeat or fold") {
  Value x;
  SUBCASE("repeat") { x = input({2}); }
  SUBCASE("fold") { x = scalar(*graph, 2); }
  repeat(900, [&] { unary(UnaryFunction::Exp, x); });
  CHECK_THROWS_WITH(repeat(101, [&] { unary(UnaryFunction::Exp, x); }),
                    Contains("limit of 1000 nodes"));
}

TEST_CASE_FIXTURE(Limited, "a constant is refused before it is allocated") {
  CHECK_THROWS_WITH(Constant(DType::Float32, {1 << 20, 1 << 20}), Contains("limit of 1 MiB"));
  const Value line = counting(1000);
  CHECK_THROWS_WITH(unsqueeze(line, 1) * line, Contains("limit of 1 MiB"));
}

TEST_CASE_FIXTURE(Limited, "constants add up only as far as they are kept") {
  Value x = counting(10'000);
  repeat(40, [&] { x + 1; });
  CHECK_THROWS_WITH(repeat(40, [&] { x = x + 1; }), Contains("limit of 1 MiB"));
}

TEST_CASE_FIXTURE(Limited, "folding ends, though its results be small") {
  const Value x = counting(10'000);
  CHECK_THROWS_WITH(repeat(400, [&] { reduce(Reduction::Sum, x, {0}, true); }), Contains("steps"));
}

TEST_CASE_FIXTURE(Limited, "a product is refused before it is folded") {
  const Value square = expand(scalar(*graph, 2), {300, 300});
  CHECK_THROWS_WITH(matmul(square, square), Contains("steps"));
}

TEST_CASE_FIXTURE(Limited, "what a model stores raises the limits") {
  const Budget larger(1 << 20);
  CHECK(Constant(DType::Float32, {1 << 20}).elements() == 1 << 20);
  CHECK_THROWS_AS(Constant(DType::Float32, {1 << 27}), Error);
}

TEST_CASE_FIXTURE(Limited, "all kinds of nesting share one depth") {
  const Nesting first("functions");
  const Nesting second("subgraphs");
  repeat(2, [] {
    const Nesting third("functions");
    CHECK_THROWS_WITH(Nesting("regions"), Contains("regions are nested too deeply"));
  });
}

TEST_CASE_FIXTURE(Limited, "sums with numbers along a long axis make no long constants") {
  Value x = input({1, 1 << 19});
  repeat(3, [&] { x = unary(UnaryFunction::Exp, x + 1); });
  graph->outputs = {{"y", x}};
  optimize(graph);
  CHECK(graph->nodes().size() == 6);
}

TEST_CASE("a dimension needs a real range") {
  CHECK_THROWS_WITH(Algebra().add_dimension("n", {5, 2}), Contains("'n'"));
  CHECK_THROWS_WITH(Algebra().add_dimension("n", {INT64_MIN, 2}), Contains("'n'"));
}

TEST_CASE("a size cannot be squared for ever") {
  Algebra algebra;
  Size size = algebra.add_dimension("a", {0, 1}) * algebra.add_dimension("b", {0, 1});
  CHECK_THROWS_WITH(repeat(40, [&] { size = size * size; }), Contains("too complex"));
}

TEST_CASE("a deeply nested size has a short text, and is written and computed") {
  Graph graph;
  const Size n = graph.algebra()->add_dimension("n", {1, 100'000});
  const Value x = graph.add_input("x", {DType::Float32, {n}});
  const auto next = [](Size size, Size floor) { return max(size / 2 + size / 3, floor); };
  Size formula = n;
  Size number = 7;
  repeat(300, [&] {
    formula = next(formula, n / 7) + n;
    number = next(number, 1) + 7;
  });
  REQUIRE(!formula.known());
  CHECK(to_string(formula).size() < 500);
  graph.outputs = {{"y", size_vector(graph, {formula})}, {"x", x}};
  const test::Tensors outputs = test::Loaded(graph).run({Constant(DType::Float32, {7})});
  CHECK(outputs[0].as<int64_t>()[0] == number.value());
}

}  // namespace
}  // namespace rt::converter
