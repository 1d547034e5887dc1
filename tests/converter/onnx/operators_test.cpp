// The corners of operators in which runtimes tend to go wrong. The operands are constants, so each
// node folds to its result.
#include <doctest/doctest.h>

#include <cmath>

#include "tests/converter/onnx/model_file.h"

namespace rt::converter::test {
namespace {

Floats result(const Fields& operands, const NodeSpec& spec, int opset = 18) {
  return elements_of(*Folder().import(model(operands + node(spec) + output("y"), opset)));
}

Fields row() { return floats("x", {1, 1, 5}, {1, 2, 3, 4, 5}); }

TEST_CASE("a slice stops at the ends of its axis") {
  const auto sliced = [](int64_t start, int64_t end, int64_t step) {
    return result(row() + int64s("start", {start}) + int64s("end", {end}) + int64s("axis", {-1}) +
                      int64s("step", {step}),
                  {"Slice", {"x", "start", "end", "axis", "step"}});
  };
  CHECK(sliced(-2, INT64_MAX, 1) == Floats{4, 5});
  CHECK(sliced(-9, -1, 2) == Floats{1, 3});
  CHECK(sliced(INT64_MAX, INT64_MIN, -2) == Floats{5, 3, 1});
  CHECK(sliced(-9, INT64_MIN, -1) == Floats{1});
  CHECK(sliced(1, 5, INT64_MAX) == Floats{2});
  CHECK(sliced(4, 2, 1).empty());
}

TEST_CASE_FIXTURE(Folder, "the size of a slice follows a free dimension") {
  const Fields file = model(input("x", {"n"}) + int64s("start", {-3}) + int64s("end", {INT64_MAX}) +
                            node({"Slice", {"x", "start", "end"}}) + output("y"));
  const auto graph = import(file, {.dimensions = {{"n", {1, 9}}}});
  CHECK(graph->outputs[0].value.size(0) == min(graph->inputs[0].value.size(0), 3));
}

TEST_CASE_FIXTURE(Folder, "Squeeze without axes refuses a size that is only sometimes 1") {
  const Fields file = model(input("x", {"n", 1, 3}) + node({"Squeeze", {"x"}}) + output("y"));
  const auto rank = [&](Range range) {
    return import(file, {.dimensions = {{"n", range}}})->outputs[0].value.rank();
  };
  CHECK(rank({1, 1}) == 1);
  CHECK(rank({2, 8}) == 2);
  CHECK_MENTIONS(refusal(file, {.dimensions = {{"n", {1, 8}}}}), "(Squeeze): it names no axes");
}

TEST_CASE("each mode of Pad") {
  const auto padded = [](const std::string& mode, int64_t before, int64_t after) {
    return result(floats("x", {3}, {1, 2, 3}) + int64s("pads", {before, after}),
                  {"Pad", {"x", "pads"}, text("mode", mode)}, 19);
  };
  CHECK(padded("constant", -1, 2) == Floats{2, 3, 0, 0});
  CHECK(padded("edge", 2, 1) == Floats{1, 1, 1, 2, 3, 3});
  CHECK(padded("reflect", 3, 1) == Floats{2, 3, 2, 1, 2, 3, 2});
  CHECK(padded("wrap", 4, 1) == Floats{3, 1, 2, 3, 1, 2, 3, 1});
}

TEST_CASE("Softmax joins the trailing axes before opset 13") {
  const Fields x = floats("x", {1, 2, 2}, {0, 0, 0, 0});
  CHECK(result(x, {"Softmax", {"x"}, integer("axis", 1)}, 11) == Floats(4, 0.25));
  CHECK(result(x, {"Softmax", {"x"}, integer("axis", 1)}, 13) == Floats(4, 0.5));
  CHECK(result(x, {"LogSoftmax", {"x"}, integer("axis", 1)}, 11)[0] ==
        doctest::Approx(-std::log(4)));
  CHECK(result(x, {"LogSoftmax", {"x"}, integer("axis", 1)}, 13)[0] ==
        doctest::Approx(-std::log(2)));
}

TEST_CASE("auto_pad puts the odd element of padding on the side that it names") {
  const auto convolved = [](const std::string& padding) {
    return result(row() + floats("w", {1, 1, 2}, {1, 10}),
                  {"Conv", {"x", "w"}, text("auto_pad", padding) + integers("strides", {2})});
  };
  CHECK(convolved("SAME_UPPER") == Floats{21, 43, 5});
  CHECK(convolved("SAME_LOWER") == Floats{10, 32, 54});
  CHECK(convolved("VALID") == Floats{21, 43});
}

TEST_CASE("ceil_mode keeps a last window only if it starts inside the input") {
  const Fields window =
      integers("kernel_shape", {2}) + integers("strides", {2}) + integer("ceil_mode", 1);
  CHECK(result(row(), {"MaxPool", {"x"}, window}) == Floats{2, 4, 5});
  CHECK(result(row(), {"MaxPool", {"x"}, window + integers("pads", {1, 1})}) == Floats{1, 3, 5});
  CHECK(result(row(), {"AveragePool", {"x"}, window}) == Floats{1.5, 3.5, 5});
  CHECK(result(row(), {"LpPool", {"x"}, window + integer("p", 1)}) == Floats{3, 7, 5});
  CHECK(result(row(), {"AveragePool", {"x"}, window + integers("pads", {1, 1})}) ==
        Floats{1, 2.5, 4.5});
}

TEST_CASE("Mod has the sign of the divisor, and with fmod that of the dividend") {
  const Fields operands = int64s("a", {-7, 7, -6, 7}) + int64s("b", {3, -3, 3, 3});
  CHECK(result(operands, {"Mod", {"a", "b"}}) == Floats{2, -2, 0, 1});
  CHECK(result(operands, {"Mod", {"a", "b"}, integer("fmod", 1)}) == Floats{-1, 1, 0, 1});
}

TEST_CASE("an integer to a float power stays an integer") {
  CHECK(result(int64s("a", {3, -5, 10, 2}) + floats("b", {4}, {4, 3, 0.5, -1}),
               {"Pow", {"a", "b"}}) == Floats{81, -125, 3, 0});
}

TEST_CASE("where the bounds of Clip cross, the upper one wins") {
  CHECK(result(row() + floats("min", {}, {4}) + floats("max", {}, {2}),
               {"Clip", {"x", "min", "max"}}) == Floats(5, 2));
}

TEST_CASE("functions that are compositions hold from tiny arguments to large ones") {
  const std::vector<std::pair<std::string, double (*)(double)>> functions = {
      {"Acos", std::acos},   {"Acosh", std::acosh}, {"Asin", std::asin},
      {"Asinh", std::asinh}, {"Atan", std::atan},   {"Atanh", std::atanh},
      {"Cosh", std::cosh},   {"Sinh", std::sinh},   {"Tan", std::tan}};
  const Floats arguments = {0, 1e-6F, -0.01F, 0.4F, -0.7F, 0.999F, 1, -1, 1.001F, -3, 30, 89};
  for (const auto& function : functions) {
    const Floats actual =
        result(floats("x", {std::ssize(arguments)}, arguments), {function.first, {"x"}});
    for (size_t i = 0; i < arguments.size(); ++i) {
      const double expected = function.second(arguments[i]);
      INFO(function.first, "(", arguments[i], ") = ", actual[i]);
      CHECK((std::isnan(expected)   ? std::isnan(actual[i])
             : std::isinf(expected) ? actual[i] == expected
                                    : std::abs(actual[i] - expected) <= 2e-6 * std::abs(expected)));
    }
  }
}

TEST_CASE_FIXTURE(Folder, "0 in a target shape copies a size, unless allowzero is set") {
  const auto file = [](int allow_zero) {
    return model(input("x", {2, 3, 4}) + int64s("shape", {0, -1}) +
                 node({"Reshape", {"x", "shape"}, integer("allowzero", allow_zero)}) + output("y"));
  };
  CHECK(import(file(0))->outputs[0].value.shape() == Sizes{2, 12});
  CHECK_MENTIONS(refusal(file(1)), "no single size for -1");
}

TEST_CASE("Einsum broadcasts an ellipsis, takes diagonals, and sums what the result lacks") {
  const Fields operands = floats("a", {2, 2}, {1, 2, 3, 4}) + floats("b", {2}, {1, 10});
  const auto einsum = [&](const std::string& equation, const Names& inputs) {
    return result(operands, {"Einsum", inputs, text("equation", equation)});
  };
  CHECK(einsum("...j,j", {"a", "b"}) == Floats{21, 43});
  CHECK(einsum("ji", {"a"}) == Floats{1, 3, 2, 4});
  CHECK(einsum("ii -> i", {"a"}) == Floats{1, 4});
  CHECK(einsum("ij,j,k->k", {"a", "b", "b"}) == Floats{64, 640});
}

}  // namespace
}  // namespace rt::converter::test
