#include <doctest/doctest.h>

#include "converter/writer/writer.h"
#include "tests/converter/support/mixed_model.h"
#include "tests/runtime/ops/examples.h"
#include "tests/support/edit_model.h"

namespace rt::test {
namespace {

using namespace converter;

Bytes file_of(const Graph& graph) { return ModelFile(graph).bytes(); }

TEST_CASE("work counts multiply-adds and elements") {
  Graph graph;
  const Value a = graph.add_input("a", {DType::Float32, {30, 50}});
  const Value b = graph.add_input("b", {DType::Float32, {50, 70}});
  graph.outputs = {{"y", graph.add({.op = Op::MatMul, .inputs = {a, b}})}};
  const Bytes file = file_of(graph);
  // Each operand counts with one more step, for the operator and again as a port.
  const uint64_t work = 30 * 50 * 70 + 2 * (30 * 50 + 50 * 70 + 30 * 70 + 3);
  CHECK(unwrap(Model::view(file)).work() == work);

  const Model model = unwrap(Model::view(file, {.max_work = work}));
  Session session = unwrap(Session::create(model));
  set_zeros(session);
  CHECK(session.run().ok());
  const Status status = Model::view(file, {.max_work = work - 1}).status();
  CHECK(status.code() == Code::OverLimit);
  CHECK(std::string_view(status.message()).starts_with(fmt::format("the model needs {} ", work)));
}

TEST_CASE("work counts the windows of a pool, which multiply nothing") {
  Graph graph;
  Node pool = {.op = Op::Pool,
               .inputs = {graph.add_input("x", {DType::Float32, {1, 1000, 1000, 1}})},
               .sizes = {999, 999, 999, 999}};
  pool.attributes.reduction = Reduction::Max;
  pool.attributes.window = {1000, 1000};
  pool.attributes.strides = pool.attributes.dilations = {1, 1};
  graph.outputs = {{"y", graph.add(pool)}};
  // Each of a million inputs lies in a million windows.
  CHECK(unwrap(Model::view(file_of(graph))).work() >= 1'000'000'000'000);
}

TEST_CASE("work that passes 64 bits does not wrap to a small number") {
  Graph graph;
  Value rows = graph.add_input("rows", {DType::UInt8, {1 << 15, 1 << 25}});
  const Value columns = graph.add_input("columns", {DType::UInt8, {1 << 25, 1 << 15}});
  // Each product is 2^55 multiply-adds.
  for (int i = 0; i < 512; ++i) {
    const Value product = graph.add({.op = Op::MatMul, .inputs = {rows, columns}});
    rows = graph.add({.op = Op::MatMul, .inputs = {product, rows}});
  }
  graph.outputs = {{"y", rows}};
  const Bytes file = file_of(graph);
  CHECK(unwrap(Model::view(file)).work() == INT64_MAX);
  CHECK(Model::view(file, {.max_work = INT64_MAX - 1}).status().code() == Code::OverLimit);
}

TEST_CASE("a model that needs more work at a smaller dimension is held to the limit too") {
  Graph graph;
  const Size n = graph.algebra()->add_dimension("n", {1, 100});
  graph.add_input("x", {DType::Float32, {n}});
  graph.outputs = {{"y", graph.add({.op = Op::Range, .sizes = {(Size(100) - n) * 1000}})}};
  const Bytes file = file_of(graph);
  const Model model = unwrap(Model::view(file, {.max_work = 5000}));
  Session session = unwrap(Session::create(model));
  for (const int64_t size : {99, 1, 100}) {
    unwrap(session.resize_input(0, {size}));
    CHECK(session.run().code() == (size == 1 ? Code::OverLimit : Code::Ok));
  }
}

TEST_CASE("the limit on memory covers the whole session") {
  const Bytes file = mixed_model({1, 4}, {1, 4});
  const Model free = unwrap(Model::view(file));
  const size_t bytes = unwrap(Session::memory_bytes(free));
  CHECK(Model::view(file, {.max_memory_bytes = free.arena_bytes() - 1}).status().code() ==
        Code::OverLimit);

  const Model model = unwrap(Model::view(file, {.max_memory_bytes = bytes}));
  const Session session = unwrap(Session::create(model));
  CHECK(Session::create(model, {.threads = 2}).status().code() == Code::OverLimit);
  CHECK(Session::create(session.model(), {.threads = 2}).status().code() == Code::OverLimit);
}

}  // namespace
}  // namespace rt::test
