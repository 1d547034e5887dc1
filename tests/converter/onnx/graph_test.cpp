#include <doctest/doctest.h>

#include <algorithm>

#include "tests/converter/onnx/model_file.h"

namespace rt::converter::test {
namespace {

Fields choosing(const std::string& otherwise) {
  return model(
      input("c", {}, Element::Bool) + floats("x", {2}, {-1, 2}) + output("y") +
      node({"If",
            {"c"},
            subgraph("then_branch", node({"Neg", {"x"}, {}, {"a"}}) + output("a")) +
                subgraph("else_branch", node({otherwise, {"x"}, {}, {"b"}}) + output("b"))}));
}

TEST_CASE_FIXTURE(Folder, "one message lists every unsupported operator with a node") {
  const std::string message = refusal(
      model(input("x", {2}) + node({"Frob", {"x"}, named("first"), {"a"}}) +
            node({"Frob", {"a"}, named("second"), {"b"}}) + node({"Relu", {"b"}, {}, {"c"}}) +
            node({"Relu", {"c"}, in_domain("vendor"), {"d"}}) +
            node({"Outer", {"d"}, in_domain("local")}) + output("y")) +
      function("Outer", {{"Twist", {"x"}, named("inner")}}));
  CHECK_MENTIONS(message, "  Frob, at node 'first' and 1 more\n");
  CHECK_MENTIONS(message, "  vendor.Relu, at node 'd'\n");
  CHECK_MENTIONS(message, "  Twist, at node 'inner'\n");
  CHECK(std::ranges::count(message, '\n') == 4);
}

TEST_CASE_FIXTURE(Folder, "an operator is refused at an opset in which it meant something else") {
  CHECK_MENTIONS(refusal(model(input("x", {2}) + node({"Add", {"x", "x"}}) + output("y"), 6)),
                 "Add before opset 7");
}

TEST_CASE_FIXTURE(Folder, "nodes may come in any order, and those that nothing needs are ignored") {
  const auto graph = import(model(floats("x", {1}, {3}) + node({"Mul", {"a", "x"}}) +
                                  node({"Frob", {"x"}, {}, {"unused"}}) +
                                  node({"Neg", {"x"}, {}, {"a"}}) + output("y")));
  CHECK(elements_of(*graph) == Floats{-9});
}

TEST_CASE_FIXTURE(Folder, "a malformed node is refused by name") {
  const auto with = [&](const NodeSpec& spec) {
    return refusal(model(input("x", {2, 3}) + node(spec) + output("y")));
  };
  CHECK_MENTIONS(with({"Add", {"x"}, named("sum")}), "node 'sum' (Add): input 1 is missing");
  CHECK_MENTIONS(with({"Add", {"x"}}), "export the model again");
  CHECK_MENTIONS(with({"Neg", {"z"}}), "nothing in the model computes 'z'");
  CHECK_MENTIONS(with({"Neg", {"y"}}), "nothing in the model computes 'y'");
  CHECK_MENTIONS(with({"Softmax", {"x"}, integer("axis", 2)}), "axis 2 does not exist");
  CHECK_MENTIONS(with({"Softmax", {"x"}, text("axis", "1")}), "has the wrong type");
  CHECK_MENTIONS(with({"Gelu", {"x"}, text("approximate", "fast")}), "one of: none, tanh");
}

TEST_CASE_FIXTURE(Folder, "If becomes the branch that its condition picks") {
  CHECK(elements_of(*import(choosing("Relu"), {.fixed = {{"c", "true"}}})) == Floats{1, -2});
  CHECK(elements_of(*import(choosing("Relu"), {.fixed = {{"c", "false"}}})) == Floats{0, 2});
  CHECK(refusal(choosing("Relu")).empty());
}

TEST_CASE_FIXTURE(Folder, "an unsupported operator counts only in the branch that is picked") {
  CHECK(refusal(choosing("Frob"), {.fixed = {{"c", "true"}}}).empty());
  CHECK_MENTIONS(refusal(choosing("Frob"), {.fixed = {{"c", "false"}}}), "Frob, at node 'b'");
}

TEST_CASE_FIXTURE(Folder, "each call of a function has its own attributes") {
  const auto graph =
      import(model(floats("w", {2}, {-8, 1}) +
                   node({"Leak", {"w"}, in_domain("local") + real("slope", 0.5), {"a"}}) +
                   node({"Leak", {"a"}, in_domain("local") + real("slope", 0.25)}) + output("y")) +
             function("Leak", {{"LeakyRelu", {"x"}, reference("alpha", "slope")}}));
  CHECK(elements_of(*graph) == Floats{-1, 1});
}

TEST_CASE_FIXTURE(Folder, "a function that calls itself is refused") {
  const NodeSpec call = {"Again", {"x"}, in_domain("local")};
  CHECK_MENTIONS(
      refusal(model(input("x", {2}) + node(call) + output("y")) + function("Again", {call})),
      "functions are nested too deeply");
}

TEST_CASE_FIXTURE(Folder, "a computation on shapes leaves only its Reshape") {
  const Fields file = model(input("x", {"batch", "length", 6}) + int64s("heads", {2, -1}) +
                            node({"Shape", {"x"}, integer("end", 2), {"rows"}}) +
                            node({"Concat", {"rows", "heads"}, integer("axis", 0), {"shape"}}) +
                            node({"Reshape", {"x", "shape"}}) + output("y"));
  const auto graph = import(file, {.dimensions = {{"batch", {1, 4}}, {"length", {1, 9}}}});
  const Value x = graph->inputs[0].value;
  CHECK(graph->outputs[0].value.shape() == Sizes{x.size(0), x.size(1), 2, 3});
  CHECK(graph->nodes().size() == 1);
}

}  // namespace
}  // namespace rt::converter::test
