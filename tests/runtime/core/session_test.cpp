#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "converter/ir/build.h"
#include "converter/lower/selection.h"
#include "converter/writer/writer.h"
#include "kernels/kernel_set.h"
#include "tests/converter/support/mixed_model.h"
#include "tests/support/guarded.h"

namespace rt::test {
namespace {

using namespace converter;

/// Gives "sum" = a + b, for float32 [n, 2] with n from 1 to 4.
std::vector<std::byte> adder() {
  Graph graph;
  const Type type = {DType::Float32, {graph.algebra()->add_dimension("n", {1, 4}), 2}};
  const Value a = graph.add_input("a", type);
  graph.outputs = {{"sum", a + graph.add_input("b", type)}};
  graph.metadata["labels"] = "cat\ndog";
  return write_model(graph);
}

Constant row(float first, float second) { return {{1, 2}, std::vector{first, second}}; }

std::vector<double> first_output(Session& session) {
  check(session.run());
  return numbers_of(Constant(session.output(0)));
}

/// Ok becomes "ok". Any other code but the expected one shows too.
std::string text_of(const Status& status, Code expected = Code::InvalidArgument) {
  if (status.ok()) return "ok";
  return std::string(status.code() == expected ? "" : "wrong code: ") + status.message();
}

TEST_CASE("a size that depends on data is set anew in each run, and checked") {
  Graph graph;
  const Size n = graph.algebra()->add_dimension("n", {1, 4});
  const Value x = graph.add_input("x", {DType::Float32, {n}});
  const Value kept = lower::trim(x * 2, graph.add_input("count", {DType::Int64, {}}));
  graph.outputs = {{"y", concat({kept, x}, 0)}};
  Loaded loaded(graph);
  const auto run = [&](int64_t count) {
    const Tensors inputs = {Constant({3}, std::vector{1.F, 2.F, 3.F}),
                            Constant({}, std::vector{count})};
    return numbers_of(loaded.run(inputs)[0]);
  };
  CHECK(run(1) == std::vector<double>{2, 1, 2, 3});
  CHECK(run(0) == std::vector<double>{1, 2, 3});
  CHECK(refusal_of([&] { run(-1); }).ends_with("its count is -1, but must be from 0 to 4"));
  CHECK(refusal_of([&] { run(4); }).ends_with("cannot take 4 of 3 entries"));
  CHECK(run(3) == std::vector<double>{2, 4, 6, 1, 2, 3});
}

TEST_CASE("a model describes its ports, operators and metadata") {
  const Loaded loaded(adder());
  const Model& model = loaded.model;
  REQUIRE(model.input_count() == 2);
  const PortInfo b = model.input(1);
  CHECK(b.name == "b");
  CHECK(b.min_shape == Shape{1, 2});
  CHECK(b.max_shape == Shape{4, 2});
  CHECK(b.dimensions[0] == "n");
  CHECK(b.dimensions[1].empty());
  CHECK(*model.find_output("sum") == 0);
  CHECK(model.operator_info(0).type == "Binary");
  CHECK(model.arena_bytes() == 3 * 4 * 2 * sizeof(float));
  CHECK(model.metadata("labels") == "cat\ndog");
  CHECK(!model.metadata("absent"));

  CHECK(model.input(2).name.empty());
  CHECK(model.operator_info(1).type.empty());
  CHECK(loaded.session.output(1).elements() == 0);
}

TEST_CASE("a wrong input is refused by name, and changes nothing") {
  Loaded loaded(adder());
  Session& session = loaded.session;
  loaded.run({row(1, 2), row(10, 20)});
  const std::array<float, 10> data{};
  const auto set = [&](DType dtype, const Shape& shape) {
    return text_of(session.set_input("a", {dtype, shape, data.data()}));
  };

  CHECK(text_of(session.set_input("c", row(0, 0).view())) ==
        "the model has no input 'c'; its inputs are: a, b");
  CHECK(text_of(session.set_input(2, row(0, 0).view())) == "there is no input 2; the model has 2");
  CHECK(set(DType::Int32, {1, 2}) == "input 'a' is int32, but the model takes float32");
  CHECK(set(DType::Float32, {5, 2}) ==
        "input 'a' has shape [5, 2], but the model takes [1, 2] to [4, 2]; convert --dim sets that "
        "range");
  for (const Shape& shape : {Shape{0, 2}, Shape{-1, 2}, Shape{1, 3}, Shape{2}, Shape{},
                             Shape{INT64_MAX, INT64_MAX}, Shape{1, 1, 1, 1, 1, 1, 1, 1, 2}}) {
    CHECK(set(DType::Float32, shape).starts_with("input 'a' has shape"));
  }
  CHECK(text_of(session.set_input("a", {DType::Float32, {3, 2}})) == "input 'a' has no data");
  CHECK(first_output(session) == std::vector<double>{11, 22});
}

TEST_CASE("inputs that disagree about a dimension do not run, until they agree") {
  Loaded loaded(adder());
  Session& session = loaded.session;
  set_zeros(session);
  CHECK(first_output(session) == std::vector<double>(8));
  check(session.set_input("a", row(1, 2).view()));
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK(text_of(session.run()) ==
          "input 'b' has shape [4, 2], but must have [1, 2] to go with the other inputs");
  }
  const std::span<std::byte> b = unwrap(session.resize_input(1, {1, 2}));
  REQUIRE(b.size() == 2 * sizeof(float));
  std::ranges::copy(row(5, 5).as<std::byte>(), b.begin());
  CHECK(first_output(session) == std::vector<double>{6, 7});
}

TEST_CASE("data that an operator cannot use is an error that names the node") {
  Graph graph;
  const Value index = graph.add_input("index", {DType::Int32, {1}});
  graph.origin = "embed";
  const Value picked = gather(graph.constant(Constant({3}, std::vector{6, 0, 3})), index, 0);
  graph.origin = "ratio";
  graph.outputs = {{"y", 12 / picked}};
  Loaded loaded(graph);
  const auto run = [&](int value) { return loaded.run({Constant({1}, std::vector{value})}); };
  CHECK(refusal_of([&] { run(3); }) == "Gather 'embed': index 3 is outside an axis of size 3");
  CHECK(refusal_of([&] { run(-4); }) == "Gather 'embed': index -4 is outside an axis of size 3");
  CHECK(refusal_of([&] { run(1); }) == "Binary 'ratio': integer division by zero");
  CHECK(numbers_of(run(-1)[0]) == std::vector<double>{4});
}

TEST_CASE("options that cannot be met are refused") {
  const Loaded loaded(adder());
  CHECK(text_of(Session::create(loaded.model, {.threads = 0}).status()) ==
        "cannot use 0 threads; choose from 1 to 1024");
  CHECK(text_of(Session::create(loaded.model, {.isa = "mmx"}).status(), Code::Unsupported)
            .starts_with("this CPU does not run the instruction set 'mmx'; choose from: scalar"));
}

TEST_CASE("state lasts from run to run until it is reset") {
  Graph graph;
  const Value x = graph.add_input("x", {DType::Float32, {1, 2}});
  const Value total = graph.placeholder(x.type());
  graph.states = {{total, total + x}};
  graph.outputs = {{"twice", (total + x) * 2}};
  Loaded loaded(graph);
  loaded.run({row(1, 2)});
  CHECK(first_output(loaded.session) == std::vector<double>{4, 8});
  loaded.session.reset_state();
  CHECK(first_output(loaded.session) == std::vector<double>{2, 4});
}

TEST_CASE("every NaN in an output has the same bits") {
  const Tensors sums = Loaded(adder()).run({row(INFINITY, std::bit_cast<float>(0xffc12345)),  //
                                            row(-INFINITY, 1)});
  for (const float sum : sums[0].as<float>()) CHECK(std::bit_cast<uint32_t>(sum) == 0x7fc00000);
}

TEST_CASE("an observer sees each operator in turn, at its real shape") {
  struct Log final : Observer {
    void before(size_t index) override { text += std::to_string(index); }
    void after(const OperatorEvent& event) override {
      text += fmt::format(":{}:{} ", event.output.elements(), event.multiply_adds);
    }
    std::string text;
  } log;
  Graph graph;
  Random random;
  const Size n = graph.algebra()->add_dimension("n", {1, 9});
  const Value x = graph.add_input("x", {DType::Float32, {n, 2}});
  graph.outputs = {{"y", linear(x * 2, graph.constant(random_floats(random, {3, 2})), {})}};
  Loaded loaded(graph);
  check(loaded.session.set_input(0, row(1, 2).view()));
  check(loaded.session.run(&log));
  CHECK(log.text == "0:2:0 1:3:6 ");
}

TEST_CASE("a model and a session may be moved") {
  Loaded loaded(adder());
  loaded.run({row(1, 2), row(3, 4)});
  const Model model = std::move(loaded.model);
  Session session = unwrap(Session::create(model, {.threads = 2}));
  session = std::move(loaded.session);
  CHECK(first_output(session) == std::vector<double>{4, 6});
}

TEST_CASE("a session lives in the caller's memory, at any alignment") {
  Loaded own(mixed_model({1, 12}, {1, 20}));
  const Tensors inputs = mixed_inputs(12, 20);
  const Tensors expected = own.run(inputs);
  for (const size_t threads : {1, 3}) {
    const size_t bytes = unwrap(Session::memory_bytes(own.model, {.threads = threads}));
    for (const size_t slack : {0, 1, 17, 62, 63}) {
      const Guarded<std::byte> block(bytes + slack);
      const std::span memory(block.data(), bytes);
      Session session = unwrap(Session::create(own.model, {.threads = threads, .memory = memory}));
      CHECK(identical(run_session(own.model, session, inputs), expected));
      const auto* output = static_cast<const std::byte*>(session.output(0).data);
      CHECK((output > memory.data() && output < memory.data() + bytes));
      CHECK(std::count(block.data() + bytes, block.data() + block.size(), std::byte{0xA5}) ==
            slack);
    }
    std::vector<std::byte> small(bytes - 1);
    CHECK(text_of(Session::create(own.model, {.threads = threads, .memory = small}).status(),
                  Code::OutOfMemory) ==
          fmt::format("the session needs {} bytes of memory, and got {}", bytes, bytes - 1));
  }
}

TEST_CASE("a resized session gives the bytes of a model made for that size") {
  Loaded flexible(mixed_model({1, 16}, {1, 40}));
  for (const auto& [side, tokens] : {std::pair{7, 33}, {1, 1}, {16, 40}, {2, 17}}) {
    const Tensors inputs = mixed_inputs(side, tokens);
    CHECK(identical(flexible.run(inputs),
                    Loaded(mixed_model({side, side}, {tokens, tokens})).run(inputs)));
  }
}

TEST_CASE("every kernel set and thread count gives the same bytes at every size") {
  const std::vector<std::byte> file = mixed_model({1, 30}, {1, 90});
  Loaded scalar(file, {.isa = "scalar"});
  std::vector<Session> sessions;
  for (const kernels::KernelSet& set : kernels::kernel_sets()) {
    if (!set.supported()) continue;
    for (const size_t threads : {1, 2, 5}) {
      sessions.push_back(
          unwrap(Session::create(scalar.model, {.threads = threads, .isa = set.name})));
    }
  }
  for (const int side : {1, 2, 3, 5, 8, 13, 21, 30}) {
    const Tensors inputs = mixed_inputs(side, 3 * side);
    const Tensors expected = scalar.run(inputs);
    for (const Constant& output : expected) {
      REQUIRE(std::ranges::all_of(output.as<float>(), [](float x) { return std::isfinite(x); }));
    }
    for (Session& session : sessions) {
      INFO(std::string(session.isa()), ", ", session.threads(), " threads, side ", side);
      CHECK(identical(run_session(scalar.model, session, inputs), expected));
    }
  }
}

TEST_CASE("the scratch planned for the largest shape serves every smaller one") {
  const std::vector<std::byte> file = mixed_model({1, 33}, {1, 33});
  for (const size_t threads : {1, 2}) {
    Loaded loaded(file, {.threads = threads});
    for (int size = 1; size <= 33; ++size) {
      CHECK(refusal_of([&] { loaded.run(mixed_inputs(size, size)); }) == "");
    }
  }
}

}  // namespace
}  // namespace rt::test
