// The rules that docs/embedding.md states for NaN, infinite, constant and empty inputs.
#include "tests/converter/support/special_values.h"

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <set>

#include "converter/lower/blocks.h"
#include "converter/lower/control.h"
#include "converter/lower/selection.h"
#include "tests/converter/passes/trial.h"
#include "tests/converter/support/same_bytes.h"
#include "tests/runtime/ops/examples.h"

namespace rt::test {
namespace {

using Numbers = std::vector<double>;
constexpr float kInf = INFINITY;

/// A graph whose outputs each have their expected elements.
struct Rules {
  Value given(const Shape& shape, const std::vector<float>& values) {
    inputs.emplace_back(shape, values);
    return add_input({DType::Float32, Sizes(shape.begin(), shape.end())});
  }
  /// An input in which each 0 is a dimension that could be as large as 5, and is 0 in the run.
  Value empty(const Shape& shape, DType dtype = DType::Float32) {
    inputs.emplace_back(dtype, shape);
    Sizes sizes;
    for (const int64_t size : shape) sizes.push_back(size == 0 ? none : size);
    return add_input({dtype, sizes});
  }
  Value add_input(const Type& type) {
    return graph->add_input(std::to_string(inputs.size()), type);
  }
  Value ones(const Shape& shape) {
    return graph->constant(Constant(shape, std::vector<float>(shape.elements(), 1)));
  }

  void expect(Value y, Numbers elements) {
    graph->outputs.push_back({std::to_string(expected.size()), y});
    expected.push_back(std::move(elements));
  }

  void verify(double tolerance = 1e-6, const SessionOptions& options = {}) {
    Loaded loaded(*graph, options);
    const Tensors outputs = loaded.run(inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Numbers actual = numbers_of(outputs[i]);
      INFO("expectation ", i);
      REQUIRE(actual.size() == expected[i].size());
      for (size_t j = 0; j < actual.size(); ++j) {
        INFO("element ", j, " is ", actual[j], ", not ", expected[i][j]);
        if (std::isnan(expected[i][j])) {
          CHECK(std::bit_cast<uint32_t>(outputs[i].as<float>()[j]) == 0x7fc00000);
        } else {
          CHECK((actual[j] == expected[i][j] || std::abs(actual[j] - expected[i][j]) <= tolerance));
        }
      }
    }
    CHECK(compare_kernel_sets(loaded.model, {inputs}).difference == "");
  }

  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  Size none = graph->algebra()->add_dimension("none", {0, 5});
  Tensors inputs;
  std::vector<Numbers> expected;
};

TEST_CASE("every operator gives the same bytes for special values on every kernel set") {
  for (const Example& example : all_examples()) {
    const Model model = unwrap(Model::view(example.file));
    for (const Special special : kSpecials) {
      INFO(std::string(schema::EnumNameOp(example.op)), ", example ",
           &example - all_examples().data(), ", special values ", static_cast<int>(special));
      const Tensors inputs = with_special_values(example.inputs, special);
      CHECK(compare_kernel_sets(model, {inputs}).difference == "");
    }
  }
}

TEST_CASE_FIXTURE(Rules, "float arithmetic keeps NaN and infinity") {
  using enum UnaryFunction;
  const Value x = given({3}, {std::bit_cast<float>(0xff801234), kInf, -kInf});
  expect(x - x, {NAN, NAN, NAN});
  expect(1 / x, {NAN, 0, 0});
  expect(relu(x), {NAN, kInf, 0});
  expect(binary(BinaryFunction::Max, scalar_like(x, 2), x), {NAN, kInf, 2});
  expect(binary(BinaryFunction::Min, x, scalar_like(x, 2)), {NAN, 2, -kInf});
  expect(binary(BinaryFunction::LessEqual, x, x), {0, 1, 1});
  expect(unary(Exp, x), {NAN, kInf, 0});
  expect(unary(Log, x), {NAN, kInf, NAN});
  expect(unary(Sin, x), {NAN, NAN, NAN});
  expect(unary(Tanh, x), {NAN, 1, -1});
  expect(unary(Sigmoid, x), {NAN, 1, 0});
  for (const UnaryFunction function : {Gelu, GeluTanh, Silu, HardSwish}) {
    expect(unary(function, x), {NAN, kInf, 0});
  }
  expect(cast(x, DType::Int32), {0, INT32_MAX, INT32_MIN});
  expect(cast(x, DType::Bool), {1, 1, 1});
  verify(0);
}

TEST_CASE_FIXTURE(Rules, "a NaN or an infinity reaches its own row, and no other") {
  const Value x = given({5, 2}, {1, NAN, kInf, 1, -kInf, 1, -kInf, -kInf, 3, 3});
  expect(reduce(Reduction::Sum, x, {1}, false), {NAN, kInf, -kInf, -kInf, 6});
  expect(reduce(Reduction::Max, x, {1}, false), {NAN, kInf, 1, -kInf, 3});
  expect(reduce(Reduction::Min, x, {1}, false), {NAN, 1, -kInf, -kInf, 3});
  expect(reduce(Reduction::ArgMax, x, {1}, false), {1, 0, 1, 0, 0});
  expect(reduce(Reduction::ArgMin, x, {1}, false), {1, 1, 0, 0, 0});
  expect(lower::top_k(x, 1, 1, true).indices, {1, 0, 1, 0, 0});
  expect(lower::top_k(x, 1, 1, false).indices, {0, 1, 0, 0, 0});
  expect(lower::pool(unsqueeze(x, 0), {{.taps = 2}}, {}), {NAN, kInf, 1, -kInf, 3});
  expect(linear(x, ones({1, 2}), {}), {NAN, kInf, -kInf, -kInf, 6});
  expect(softmax(x, 1), {NAN, NAN, NAN, NAN, 0, 1, NAN, NAN, 0.5, 0.5});
  expect(layer_norm(x, 1, {}, ones({2}), 1e-5F), {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, 1, 1});
  verify();
}

TEST_CASE_FIXTURE(Rules, "quantized products") {
  // Each row is summed. All that is finite is a whole number of steps, so the sums are exact.
  const Value x =
      given({6, 3}, {0, 0, 0, 255, 255, 255, 255, NAN, 7, NAN, NAN, NAN, kInf, 1, 2, -kInf, 1, 2});
  const Value sums = linear(x, ones({1, 3}), {}) + 0.5;
  const auto quantize_as = [&](Precision precision) {
    optimize(graph);
    const Ranges ranges = {{graph->inputs[0].value.id(), {1, 0}}};
    graph = Quantizer(*graph, ranges).apply({{graph->nodes().at(0), {precision}}});
  };
  SUBCASE(
      "with a fixed scale fail, or unchecked take NaN as 0 and infinity as the end of the range") {
    expect(sums, {0.5, 765.5, 262.5, 0.5, 258.5, 3.5});
    quantize_as(Precision::Static);
    CHECK(refusal_of([&] { run_graph(*graph, inputs); }).find("NaN") != std::string::npos);
  }
  SUBCASE("with a scale for each row give NaN for a row with NaN or infinity") {
    expect(sums, {0.5, 765.5, NAN, NAN, NAN, NAN});
    quantize_as(Precision::Dynamic);
  }
  SUBCASE("with a scale for each block do the same") {
    expect(sums, {0.5, 765.5, NAN, NAN, NAN, NAN});
    quantize_as(Precision::Blocks);
  }
  verify(1e-3, {.check_finite = false});
}

Node sliding(Op op, std::vector<Value> inputs) {
  return {.op = op,
          .inputs = std::move(inputs),
          .attributes = {.window = {2, 1}, .strides = {1, 1}, .dilations = {1, 1}},
          .sizes = {1, 0, 1, 0}};
}

TEST_CASE_FIXTURE(Rules, "every operator takes an empty input") {
  const Value rows = empty({0, 2});
  const Value columns = transpose(rows, {1, 0});
  const Value ids = empty({0}, DType::Int64);
  const Value x = given({2, 2}, {1, 2, 3, 4});
  const Value bytes = quantize(rows, {1, 9});
  const Value table = graph->constant(Constant(DType::UInt8, {256}));
  const lower::BlockMatrix blocks(*graph, {Constant(DType::Int8, {1, 2}), 8, 32, {1}});
  for (const Value y :
       {slice(rows, 1, 1, 1), expand(rows, {3, none, 2}), gather(x, ids, 0), iota(*graph, none),
        cast(rows, DType::Int8), unary(UnaryFunction::Exp, rows), softmax(columns, 1),
        select(binary(BinaryFunction::Less, rows, ones({2})), rows, ones({2})),
        layer_norm(columns, 1, {}, {}, 0), linear(rows, ones({3, 2}), {}),
        dequantize(graph->add({Op::Lookup, {bytes, table}}), {1, 9}),
        lower::top_k(columns, min(none, 1), 1, true).values, lower::nonzero_positions(rows),
        blocks.linear({Op::Linear, {rows, ones({1, 2})}}), blocks.rows(ids),
        graph->add(
            {Op::Resample, {columns, empty({0, 1}, DType::Int32), empty({0, 1})}, {.axis = 1}}),
        lower::non_max_suppression(empty({1, 0, 4}), empty({1, 1, 0}), 3, scalar(*graph, 0.5),
                                   {})}) {
    expect(y, {});
  }

  expect(graph->add({.op = Op::Random, .sizes = {none, 2}}), {});
  expect(size_scalar(*graph, none), {0});
  expect(concat({rows, x}, 0), {1, 2, 3, 4});
  expect(pad(rows, {1, 0}, {0, 0}, scalar(*graph, 7)), {7, 7});
  expect(graph->add({Op::Scatter, {x, ids, rows}}), {1, 2, 3, 4});
  for (const auto& [y, axis] : {std::pair(rows, 0), std::pair(columns, 1)}) {
    expect(reduce(Reduction::Sum, y, {axis}, false), {0, 0});
    expect(reduce(Reduction::Product, y, {axis}, false), {1, 1});
    expect(reduce(Reduction::Mean, y, {axis}, false), {NAN, NAN});
    expect(reduce(Reduction::Max, y, {axis}, false), {-kInf, -kInf});
    expect(reduce(Reduction::Min, y, {axis}, false), {kInf, kInf});
  }
  const Attributes mean = {
      .axes = {0}, .reduction = Reduction::Mean, .quantization = {{1, 9}, {1, 5}}};
  expect(graph->add({Op::Reduce, {bytes}, mean}), {5, 5});
  expect(matmul(columns, rows), {0, 0, 0, 0});
  const std::vector<Value> measured = graph->add_node({Op::DynamicQuantize, {rows}});
  expect(measured[1], {1});
  expect(measured[2], {0});

  const Value image = reshape(rows, {1, none, 1, 2});
  expect(graph->add(sliding(Op::Conv, {image, ones({1, 1, 4}), ones({1})})), {1});
  expect(graph->add(sliding(Op::DepthwiseConv, {image, ones({2, 2}), ones({2})})), {1, 1});
  Node pool = sliding(Op::Pool, {image});
  pool.attributes.reduction = Reduction::Max;
  expect(graph->add(pool), {-kInf, -kInf});
  expect(graph->add({Op::Attention, {reshape(x, {1, 2, 1, 2}), image, image}}), {0, 0, 0, 0});
  const Node steps = {Op::Recurrent, {empty({0, 2, 2}), ones({1, 2, 2}), {}, x}, {.strides = {1}}};
  expect(graph->add(steps), {1, 2, 3, 4});
  const lower::Values looped = lower::loop(
      *graph, size_scalar(*graph, none), {}, {rows, x}, [](Value, const lower::Values& carried) {
        return lower::Trip{{}, {carried[0], carried[1] + 1}, {carried[1]}};
      });
  expect(looped[0], {});
  expect(looped[1], {1, 2, 3, 4});
  expect(looped[2], {});
  verify(0);

  std::set<Op> present;
  for (const Node* node : graph->nodes()) present.insert(node->op);
  for (const Op op : schema::EnumValuesOp()) {
    CHECK_MESSAGE(present.contains(op), std::string(schema::EnumNameOp(op)), " needs a case here");
  }
}

TEST_CASE_FIXTURE(Rules, "an index into nothing is an error") {
  const Value rows = empty({0, 2});
  SUBCASE("ArgMax") { expect(reduce(Reduction::ArgMax, rows, {0}, false), {}); }
  SUBCASE("Gather") { expect(gather(rows, size_vector(*graph, {0}), 0), {}); }
  Loaded loaded(*graph);
  CHECK(refusal_of([&] { loaded.run(inputs); }).find("index") != std::string::npos);
}

}  // namespace
}  // namespace rt::test
