#include <doctest/doctest.h>

#include "tests/converter/onnx/model_file.h"

namespace rt::converter::test {
namespace {

Fields sum_of(const std::vector<Axis>& a, const std::vector<Axis>& b) {
  return model(input("a", a) + input("b", b) + node({"Add", {"a", "b"}}) + output("y"));
}

Fields sequences() { return sum_of({"batch", "length"}, {"batch", "length"}); }

TEST_CASE_FIXTURE(Folder, "--dim bounds a dimension, by name or by position") {
  for (const char* key : {"length", "b:1"}) {
    const auto graph = import(sequences(), {.dimensions = {{key, {2, 9}}}});
    const Value y = graph->outputs[0].value;
    CHECK(y.size(0) == 1);
    CHECK(range_of(y.size(1)).min == 2);
    CHECK(range_of(y.size(1)).max == 9);
    CHECK(graph->inputs[0].value.shape() == graph->inputs[1].value.shape());
  }
}

TEST_CASE_FIXTURE(Folder, "one message gives the flag for every dimension without bounds") {
  CHECK_MENTIONS(refusal(sum_of({"batch", "height", 1}, {"batch", 1, ""})),
                 "--dim height=MIN:MAX --dim b:2=MIN:MAX");
}

TEST_CASE_FIXTURE(Folder, "a wrong --dim is refused") {
  const auto with = [&](const std::map<std::string, Range>& dimensions) {
    return refusal(sequences(), {.dimensions = dimensions});
  };
  CHECK_MENTIONS(with({{"size", {1, 4}}}), "free dimensions are: batch, length");
  CHECK_MENTIONS(with({{"length", {4, 1}}}), "MIN <= MAX");
  CHECK_MENTIONS(with({{"length", {1, 4}}, {"a:1", {1, 5}}}), "two ranges");
}

TEST_CASE_FIXTURE(Folder, "--shape also sets the inputs that share its dimensions") {
  const auto graph = import(sequences(), {.shapes = {{"a", {2, 5}}}});
  CHECK(graph->inputs[1].value.shape() == Sizes{2, 5});
}

TEST_CASE_FIXTURE(Folder, "a wrong --shape is refused") {
  CHECK_MENTIONS(refusal(sequences(), {.shapes = {{"c", {2, 5}}}}), "inputs are: a, b");
  CHECK_MENTIONS(refusal(sequences(), {.shapes = {{"a", {2}}}}), "a [batch, length]");
  CHECK_MENTIONS(refusal(sum_of({3}, {3}), {.shapes = {{"a", {2}}}}), "does not fit");
  CHECK_MENTIONS(
      refusal(sequences(), {.dimensions = {{"length", {1, 9}}}, .shapes = {{"a", {2, 5}}}}),
      "disagree about the dimension 'length'");
}

TEST_CASE_FIXTURE(Folder, "--fix turns an input into a constant") {
  const auto graph = import(sum_of({3}, {"n"}), {.fixed = {{"a", "0.5"}, {"b", "1,2,3"}}});
  CHECK(graph->inputs.empty());
  CHECK(elements_of(*graph) == Floats{1.5, 2.5, 3.5});
}

TEST_CASE_FIXTURE(Folder, "a wrong --fix is refused") {
  const Fields file =
      model(input("x", {2, 2}, Element::Int64) + node({"Neg", {"x"}}) + output("y"));
  CHECK_MENTIONS(refusal(file, {.fixed = {{"z", "1"}}}), "inputs are: x");
  CHECK_MENTIONS(refusal(file, {.fixed = {{"x", "1.5"}}}), "cannot hold that");
  CHECK_MENTIONS(refusal(file, {.fixed = {{"x", "1,2,3"}}}), "gives 3 numbers");
  CHECK_MENTIONS(refusal(file, {.fixed = {{"x", "one"}}}), "a .npy file that exists");
}

TEST_CASE_FIXTURE(Folder, "weights that are listed as inputs stay weights") {
  const auto graph = import(model(input("a", {1}) + input("w", {1}) + floats("w", {1}, {2}) +
                                  node({"Add", {"a", "w"}}) + output("y")));
  REQUIRE(graph->inputs.size() == 1);
  CHECK(graph->inputs[0].name == "a");
}

TEST_CASE_FIXTURE(Folder, "--state takes an input and an output off the ports") {
  const Fields file =
      model(input("x", {2}) + input("h", {2}) + node({"Add", {"x", "h"}, {}, {"next"}}) +
            node({"ReduceSum", {"next"}}) + output("y") + output("next"));
  const auto graph = import(file, {.states = {{"h", "next"}}});
  CHECK(graph->states.size() == 1);
  CHECK(graph->inputs.size() == 1);
  CHECK(graph->outputs.size() == 1);
  CHECK_MENTIONS(refusal(file, {.states = {{"h", "y"}}}), "they must be the same");
  CHECK_MENTIONS(refusal(file, {.states = {{"h", "z"}}}), "outputs are: y, next");
}

}  // namespace
}  // namespace rt::converter::test
