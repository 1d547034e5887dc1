#include "converter/limits.h"

#include <doctest/doctest.h>

#include "tests/converter/onnx/model_file.h"

namespace rt::converter::test {
namespace {

/// Lowers the limits, so that they are reached at once.
class Limited : public Folder {
 public:
  Limited() { limits() = {.nodes = 1000, .constant_bytes = 1 << 20, .folding_steps = 1 << 20}; }
  ~Limited() { limits() = {}; }
};

Fields joined(int count, const Fields& fields) {
  Fields all;
  for (int i = 0; i < count; ++i) all += fields;
  return all;
}

/// Runs `body`, which must give y, as often as the weight `rounds` says.
Fields loop(const Fields& body) {
  return node({"Loop",
               {"rounds", "", "x"},
               subgraph("body", input("round", {}) + input("more", {}) + input("x", {2}) + body +
                                    output("more") + output("y"))});
}

Fields from_x(const Fields& graph) { return model(input("x", {2}) + graph + output("y")); }

TEST_CASE_FIXTURE(Folder, "subgraphs may be nested up to the limit") {
  const auto nested = [&](int depth) {
    Fields graph = node({"Neg", {"x"}});
    for (int i = 0; i < depth; ++i) {
      graph += output("y");
      graph = node({"If", {"c"}, subgraph("then_branch", graph)});
    }
    return refusal(from_x(int64s("c", {1}) + graph));
  };
  CHECK(nested(limits().nesting - 1).empty());
  CHECK_MENTIONS(nested(limits().nesting), "nested too deeply");
  CHECK_MENTIONS(nested(20 * limits().nesting), "nested too deeply");
}

TEST_CASE_FIXTURE(Limited, "a file of too many parts is refused before it is read") {
  CHECK_MENTIONS(refusal(from_x(joined(1001, node({"Neg", {"x"}})))), "limit of 1000 nodes");
  CHECK_MENTIONS(refusal(from_x(node({"Neg", Names(8001)}))), "names, attributes and tensors");
}

TEST_CASE_FIXTURE(Limited, "calls and rounds that add no node come to an end") {
  const auto call = [](int level, const Names& from, const Names& to) {
    return NodeSpec{"F" + std::to_string(level), from, in_domain("local"), to};
  };
  Fields doubling = from_x(node(call(60, {"x"}, {"y"}))) + function("F0", {{"Identity", {"x"}}});
  for (int i = 0; i < 60; ++i) {
    doubling += function(call(i + 1, {}, {}).op, {call(i, {"x"}, {"a"}), call(i, {"a"}, {"y"})});
  }
  CHECK_MENTIONS(refusal(doubling), "limit of 1000 nodes");

  const Fields loops = loop(loop(loop(node({"Identity", {"x"}}))));
  CHECK_MENTIONS(refusal(from_x(int64s("rounds", {4000}) + loops)), "limit of 1000 nodes");

  const Fields wide = loop(node({"Identity", {"x"}}) + joined(1000, floats("", {}, {})));
  CHECK_MENTIONS(refusal(from_x(int64s("rounds", {300}) + wide)), "steps");
}

TEST_CASE_FIXTURE(Limited, "a weight inside a loop is decoded once") {
  const Fields body = floats("w", {50000}, Floats(50000)) + node({"CastLike", {"x", "w"}});
  limits().per_stored_byte = 0;
  CHECK(refusal(from_x(int64s("rounds", {100}) + loop(body))).empty());
}

TEST_CASE_FIXTURE(Limited, "odd operands are refused by name") {
  const Fields weights =
      int64s("long", Integers(1001)) + int64s("huge", {1 << 30}) + floats("none", {0, 4, 2}, {});
  const auto with = [&](const NodeSpec& spec) { return refusal(from_x(weights + node(spec))); };
  CHECK_MENTIONS(with({"Reshape", {"x", "long"}}), "1001 numbers");
  CHECK_MENTIONS(with({"HannWindow", {"huge"}}), "constants need");
  CHECK_MENTIONS(with({"DFT", {"none", "huge"}, integer("inverse", 1) + integer("onesided", 1)}),
                 "constants need");
  CHECK_MENTIONS(with({"Einsum", Names(257, "x"), text("equation", "i" + joined(256, ",i"))}),
                 "more than 256 operands");
}

}  // namespace
}  // namespace rt::converter::test
