// The corners of attention. The operands are constants, so each graph folds to its result.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "tests/converter/onnx/model_file.h"

namespace rt::converter::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Floats result(const Fields& graph) {
  return elements_of(*Folder().import(model(graph + output("y"), 23)));
}

/// Two queries whose scores are all 0. The first sees only the first key.
Fields operands(float second_row) {
  return floats("q", {1, 1, 2, 2}, {0, 0, 0, 0}) + floats("v", {1, 1, 2, 2}, {1, 2, 5, 8}) +
         floats("mask", {2, 2}, {0, -kInfinity, second_row, second_row});
}

TEST_CASE("in Attention, a query that sees no key gives zeros") {
  const Names inputs = {"q", "q", "v", "mask"};
  CHECK(result(operands(-kInfinity) + node({"Attention", inputs})) == Floats{1, 2, 0, 0});
  CHECK(result(operands(-kInfinity) + node({"Attention", inputs, real("softcap", 2)})) ==
        Floats{1, 2, 0, 0});
}

TEST_CASE("attention that is spelled out keeps the meaning of a wholly masked row") {
  const Fields steps = node({"Add", {"q", "mask"}, {}, {"scores"}}) +
                       node({"Softmax", {"scores"}, {}, {"p"}}) + node({"MatMul", {"p", "v"}});
  CHECK(std::isnan(result(operands(-kInfinity) + steps).at(2)));
  CHECK(result(operands(std::numeric_limits<float>::lowest()) + steps) == Floats{1, 2, 3, 5});
}

TEST_CASE("a partial rotation pairs elements within the part that turns") {
  // The first pair makes a quarter turn, and the second a half turn.
  const auto rotated = [](int interleaved) {
    return result(floats("x", {1, 1, 1, 6}, {1, 2, 3, 4, 5, 6}) +
                  floats("cos", {1, 1, 2}, {0, -1}) + floats("sin", {1, 1, 2}, {1, 0}) +
                  node({"RotaryEmbedding",
                        {"x", "cos", "sin"},
                        integer("interleaved", interleaved) + integer("rotary_embedding_dim", 4)}));
  };
  CHECK(rotated(0) == Floats{-3, -2, 1, -4, 5, 6});
  CHECK(rotated(1) == Floats{-2, 1, -3, -4, 5, 6});
}

}  // namespace
}  // namespace rt::converter::test
