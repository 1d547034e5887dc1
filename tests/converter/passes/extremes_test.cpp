// Numbers and shapes that no real model has, but that a damaged file can give a lowering or a pass.
#include <doctest/doctest.h>

#include <cmath>
#include <functional>

#include "converter/error.h"
#include "converter/limits.h"
#include "converter/lower/fourier.h"
#include "converter/lower/normalization.h"
#include "converter/lower/patches.h"
#include "converter/lower/reductions.h"
#include "converter/lower/resampling.h"
#include "converter/lower/shapes.h"
#include "converter/passes/passes.h"
#include "tests/converter/support/run_graph.h"

namespace rt::converter {
namespace {

TEST_CASE("a lowering refuses numbers that make no sense") {
  const Budget budget;
  Graph graph;
  const Value x = graph.add_input("x", {DType::Float32, {1, 8, 2}});
  const Value image = graph.add_input("image", {DType::Float32, {1, 2, 4, 4}});
  const lower::ResizedAxis by_nan = {.axis = 1, .size = 4, .scale = scalar(graph, NAN)};
  const lower::Resizing smoothly = {.interpolation = lower::Interpolation::Linear,
                                    .antialias = true};
  const std::vector<std::pair<const char*, std::function<void()>>> cases = {
      {"limit of", [&] { lower::fourier(x, 2'000'000'011, {}); }},
      {"must be positive", [&] { lower::frames(x, 4, 0); }},
      {"a window", [&] { lower::local_response_norm(image, INT64_MAX, 1, 1, 1, 1); }},
      {"an image of 1", [&] { lower::overlap_add(image, {4}, lower::Window(2)); }},
      {"no axes from", [&] { lower::axes_between(INT32_MIN, 4); }},
      {"more than 8 axes", [&] { with_rank(x, INT32_MAX); }},
      {"axis 5",
       [&] {
         inverse({0, 5});
       }},
      {"a scale", [&] { lower::resize(x, {by_nan}, smoothly); }},
  };
  for (const auto& entry : cases) {
    CHECK_THROWS_WITH_AS(entry.second(), doctest::Contains(entry.first), Error);
  }
}

TEST_CASE("a scan takes a negative axis") {
  Graph graph;
  const Value sums = lower::scan(graph.constant(Constant({1, 3}, std::vector{1, 2, 3})), -1, {});
  CHECK(test::numbers_of(*sums.constant()) == std::vector<double>{1, 3, 6});
}

TEST_CASE("a transform of a fixed length takes a signal of a wide range of lengths") {
  Graph graph;
  const Size n = graph.algebra()->add_dimension("n", {1, 20'000});
  graph.outputs = {{"y", lower::fourier(graph.add_input("x", {DType::Float32, {n, 1}}), 2, {})}};
  const Constant signal({3, 1}, std::vector<float>{5, 3, 100});
  CHECK(test::numbers_of(test::Loaded(graph).run({signal})[0]) == std::vector<double>{8, 0, 2, 0});
}

TEST_CASE("a number can be added along an axis that is too long for a folded fill") {
  constexpr int64_t kLong = (1 << 20) + 1;
  auto graph = std::make_unique<Graph>();
  Value x = graph->add_input("x", {DType::Float32, {1, kLong}});
  SUBCASE("alone") {}
  SUBCASE("after a product") {
    x = linear(slice(x, 1, 0, 1), graph->constant(Constant(DType::Float32, {kLong, 1})), {});
  }
  graph->outputs = {{"y", x + 3}};
  optimize(graph);
  CHECK(graph->outputs[0].value.from(Op::Binary) != nullptr);
}

TEST_CASE("a table is not made of an integer division that some bytes would fail") {
  auto graph = std::make_unique<Graph>();
  const Value divisor = cast(graph->add_input("x", {DType::UInt8, {2}}), DType::Int32);
  graph->outputs = {{"y", quantize(cast(100 / divisor, DType::Float32), {1, 0})}};
  optimize(graph);
  const Constant bytes({2}, std::vector<uint8_t>{3, 50});
  CHECK(test::numbers_of(test::Loaded(*graph).run({bytes})[0]) == std::vector<double>{33, 2});
}

}  // namespace
}  // namespace rt::converter
