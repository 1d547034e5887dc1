// The caller's own buffers, cancellation and timing.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "converter/ir/build.h"
#include "rt/timer.h"
#include "tests/converter/support/mixed_model.h"
#include "tests/support/guarded.h"

namespace rt::test {
namespace {

using namespace converter;

bool says(const Status& status, std::string_view part) {
  return std::string_view(status.message()).find(part) != std::string_view::npos;
}

TEST_CASE("bound buffers give the same bytes as copies, and follow the caller's changes") {
  Loaded loaded(mixed_model({1, 8}, {1, 8}));
  Session& session = loaded.session;
  Tensors inputs = mixed_inputs(5, 4);
  const Tensors first = loaded.run(inputs);
  Guarded<float> image(inputs[0].elements());
  std::ranges::copy(inputs[0].as<float>(), image.data());
  for (float& x : inputs[0].as<float>()) x = -x;
  const Tensors second = loaded.run(inputs);
  REQUIRE(!identical(first, second));

  const Guarded<std::byte> features(first[0].view().bytes());
  check(session.bind_input(0, {DType::Float32, inputs[0].shape(), image.data()}));
  check(session.bind_output(0, {features.data(), features.size()}));
  for (const Tensors* expected : {&first, &second}) {
    check(session.run());
    CHECK(session.output(0).data == features.data());
    CHECK(std::ranges::equal(features.values(), (*expected)[0].as<std::byte>()));
    for (size_t i = 0; i < image.size(); ++i) image[i] = -image[i];
  }

  const Tensors larger = mixed_inputs(8, 4);
  check(session.set_input(0, larger[0].view()));
  CHECK(says(session.run(), "the buffer bound to it has"));
  check(session.bind_output(0, {}));
  CHECK(identical(loaded.run(inputs), second));
}

TEST_CASE("a bound input is never written, and what cannot be bound is refused") {
  Graph graph;
  const Value x = graph.add_input("x", {DType::Float32, {4}});
  graph.outputs = {{"same", x}, {"twice", reshape(x, {2, 2}) * 2}};
  Loaded loaded(graph);
  alignas(16) static constexpr float kReadOnly[] = {1, 2, 3, 4, 5};
  check(loaded.session.bind_input(0, {DType::Float32, {4}, kReadOnly}));
  check(loaded.session.run());
  CHECK(numbers_of(Constant(unwrap(loaded.session.find_output("twice")))) ==
        std::vector<double>{2, 4, 6, 8});

  alignas(16) std::byte buffer[16];
  CHECK(says(loaded.session.bind_input(0, {DType::Float32, {4}, kReadOnly + 1}), "aligned to 16"));
  CHECK(says(loaded.session.bind_input(0, {DType::Int32, {4}, kReadOnly}), "takes float32"));
  CHECK(says(loaded.session.bind_output(0, buffer), "cannot be bound"));
  CHECK(says(loaded.session.bind_output(2, buffer), "there is no output 2"));
  CHECK(says(loaded.session.find_output("thrice").status(), "same, twice"));
}

TEST_CASE("buffers that a run would overwrite are refused, and two may trade places") {
  Graph graph;
  const Value x = graph.add_input("x", {DType::Float32, {4}});
  graph.outputs = {{"next", x * 2 + x}, {"less", x - 1}};
  Loaded loaded(graph);
  Session& session = loaded.session;
  set_zeros(session);
  check(session.run());
  CHECK(says(session.bind_input(0, session.output(0)), "own memory"));
  CHECK(says(session.bind_output(0, unwrap(session.resize_input(0, {4}))), "own memory"));

  alignas(16) float halves[2][4] = {{1, 2, 3, 4}};
  const auto half = [&](int index) { return std::as_writable_bytes(std::span(halves[index])); };
  for (const int from : {0, 1}) {
    check(session.bind_input(0, {DType::Float32, {4}, halves[from]}));
    check(session.bind_output(0, half(1 - from)));
    check(session.run());
  }
  CHECK(std::ranges::equal(halves[0], std::array{9, 18, 27, 36}));
  for (const int shared : {0, 1}) {
    check(session.bind_output(1, half(shared)));
    CHECK(says(session.run(), "overlaps another bound buffer"));
  }
  check(session.bind_output(1, {}));
  check(session.run());
}

/// Has another thread cancel the run after its first operator.
struct Canceller final : Observer {
  explicit Canceller(Session& target) : session(target) {}
  void after(const OperatorEvent& /*event*/) override {
    ++operators;
    std::thread([&] { session.cancel(); }).join();
  }
  Session& session;
  int operators = 0;
};

TEST_CASE("a cancelled run stops at the next operator, and leaves the state as it was") {
  Graph graph;
  const Value count = graph.placeholder({DType::Float32, {1}});
  const Value next = count + 1;
  graph.states = {{count, next}};
  graph.outputs = {{"square", next * next}};
  Loaded loaded(graph);
  CHECK(numbers_of(loaded.run({})[0])[0] == 1);
  Canceller canceller(loaded.session);
  CHECK(loaded.session.run(&canceller).code() == Code::Cancelled);
  CHECK(canceller.operators == 1);
  CHECK(numbers_of(loaded.run({})[0])[0] == 4);

  // A cancel() between runs stops the next one, and no other.
  loaded.session.cancel();
  CHECK(loaded.session.run().code() == Code::Cancelled);
  CHECK(numbers_of(loaded.run({})[0])[0] == 9);
  loaded.session.cancel();
  loaded.session.clear_cancel();
  CHECK(numbers_of(loaded.run({})[0])[0] == 16);
}

TEST_CASE("the timer adds to the elements that it was given, and to no others") {
  Loaded loaded(mixed_model({8, 8}, {8, 8}));
  std::vector<double> seconds = {100, 100, 100};
  OperatorTimer timer({seconds.data(), 2});
  set_zeros(loaded.session);
  check(loaded.session.run(&timer));
  CHECK(seconds[0] + seconds[1] > 200);
  CHECK(seconds[2] == 100);
}

}  // namespace
}  // namespace rt::test
