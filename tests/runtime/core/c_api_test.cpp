#include <doctest/doctest.h>

#include <cmath>
#include <cstring>

#include "converter/ir/build.h"
#include "converter/writer/writer.h"
#include "rt/rt.h"
#include "tests/converter/support/mixed_model.h"
#include "tests/support/guarded.h"

namespace rt::test {
namespace {

using namespace converter;

/// Gives "sum", which is "x" float32 [n, 2] plus the number of runs so far.
std::vector<std::byte> counter() {
  Graph graph;
  const Value x =
      graph.add_input("x", {DType::Float32, {graph.algebra()->add_dimension("n", {1, 4}), 2}});
  const Value runs = graph.placeholder({DType::Float32, {1, 1}});
  graph.states = {{runs, runs + 1}};
  graph.outputs = {{"sum", x + runs, 0.5F, 3}};
  graph.metadata = {{"labels", "cat\n\nsea lion\n"}, {"note", ""}};
  return write_model(graph);
}

struct Handles {
  explicit Handles(std::vector<std::byte> bytes, const rt_session_options* options = nullptr)
      : file(std::move(bytes)) {
    REQUIRE(rt_model_view(file.data(), file.size(), nullptr, nullptr, &model, &error) == RT_OK);
    REQUIRE(rt_session_create(model, options, &session, &error) == RT_OK);
  }
  ~Handles() {
    rt_session_destroy(session);
    rt_model_close(model);
  }

  std::vector<float> run() {
    REQUIRE(rt_session_run(session, &error) == RT_OK);
    const rt_tensor output = rt_session_output(session, 0);
    const auto* first = static_cast<const float*>(output.data);
    return {first, first + rt_shape_elements(&output.shape)};
  }
  std::string message() const { return error.message; }

  std::vector<std::byte> file;
  rt_model* model = nullptr;
  rt_session* session = nullptr;
  rt_error error = {};
};

TEST_CASE("C: a model describes itself") {
  const Handles c(counter());
  const rt_port_info input = rt_model_input(c.model, 0);
  CHECK(std::string(input.name) == "x");
  CHECK(std::string(rt_dtype_name(input.dtype)) == "float32");
  CHECK(std::string(input.dimensions[0]) + "," + input.dimensions[1] == "n,");
  CHECK(rt_shape_elements(&input.min_shape) == 2);
  CHECK(rt_shape_elements(&input.max_shape) == 8);
  CHECK(rt_model_output(c.model, 0).scale == 0.5F);
  CHECK(rt_model_output(c.model, 0).zero_point == 3);
  CHECK(std::string(rt_model_output(c.model, 1).name).empty());
  CHECK(std::string(rt_model_operator(c.model, 0).type) == "Binary");
  CHECK(rt_model_check_hash(c.model, nullptr) == RT_OK);
  size_t size = 0;
  CHECK(rt_model_bytes(c.model, &size) == c.file.data());
  CHECK(size == c.file.size());

  CHECK(rt_model_metadata_count(c.model) == 2);
  CHECK(std::string(rt_model_metadata_key(c.model, 1)) == "note");
  CHECK(rt_model_metadata(c.model, "note", nullptr) != nullptr);
  CHECK(rt_model_metadata(c.model, "absent", nullptr) == nullptr);
  CHECK(rt_model_label_count(c.model) == 3);
  const Guarded<char> label(4);
  for (const auto& [index, length, start] :
       {std::tuple(0, 3, "cat"), {1, 0, ""}, {2, 8, "sea"}, {3, 0, ""}}) {
    CHECK(rt_model_label(c.model, index, label.data(), label.size()) == length);
    CHECK(std::strcmp(label.data(), start) == 0);
  }
}

TEST_CASE("C: a seed decides the random numbers") {
  Graph graph;
  graph.outputs = {{"noise", graph.add({.op = Op::Random, .sizes = {4}})}};
  rt_session_options options = {};
  options.seed = UINT64_MAX;
  Handles seeded(write_model(graph), &options);
  Handles plain(write_model(graph));
  const std::vector<float> first = seeded.run();
  CHECK(seeded.run() != first);
  CHECK(plain.run() != first);
  rt_session_set_seed(plain.session, UINT64_MAX);
  CHECK(plain.run() == first);
}

TEST_CASE("C: inputs are set, filled or bound, and state is carried and reset") {
  Handles c(counter());
  alignas(16) const float values[] = {1, 2, 3, 4};
  const rt_tensor x = {RT_FLOAT32, {2, {2, 2}}, values};
  REQUIRE(rt_session_set_named_input(c.session, "x", &x, nullptr) == RT_OK);
  CHECK(c.run() == std::vector<float>{1, 2, 3, 4});

  const rt_shape row = {2, {1, 2}};
  void* data = nullptr;
  REQUIRE(rt_session_resize_input(c.session, 0, &row, &data, nullptr) == RT_OK);
  std::memcpy(data, values + 2, 2 * sizeof(float));
  CHECK(c.run() == std::vector<float>{4, 5});

  rt_session_reset_state(c.session);
  alignas(16) float sums[4] = {};
  REQUIRE(rt_session_bind_input(c.session, 0, &x, nullptr) == RT_OK);
  REQUIRE(rt_session_bind_output(c.session, 0, sums, sizeof(sums), nullptr) == RT_OK);
  double seconds[2] = {-1, -1};
  REQUIRE(rt_session_run_timed(c.session, seconds, 2, nullptr) == RT_OK);
  CHECK(std::ranges::equal(sums, values));
  CHECK(seconds[0] + seconds[1] > -2);
  rt_tensor sum;
  REQUIRE(rt_session_named_output(c.session, "sum", &sum, nullptr) == RT_OK);
  CHECK(sum.data == sums);
}

TEST_CASE("C: mistakes are named") {
  Handles c(counter());
  const float values[6] = {};
  rt_tensor x = {RT_FLOAT32, {2, {2, 3}}, values};
  CHECK(rt_session_set_named_input(c.session, "y", &x, &c.error) == RT_INVALID_ARGUMENT);
  CHECK(c.message() == "the model has no input 'y'; its inputs are: x");
  CHECK(rt_session_set_input(c.session, 0, &x, &c.error) == RT_INVALID_ARGUMENT);
  CHECK(
      c.message().starts_with("input 'x' has shape [2, 3], but the model takes [1, 2] to [4, 2]"));
  x.shape.rank = 99;
  CHECK(rt_session_set_input(c.session, 0, &x, &c.error) == RT_INVALID_ARGUMENT);
  CHECK(c.message() == "a shape has rank 99, but the most is 8");
  std::memset(&x.dtype, 0xff, sizeof(x.dtype));
  CHECK(rt_session_set_input(c.session, 0, &x, &c.error) == RT_INVALID_ARGUMENT);
  CHECK(c.message() == "a tensor's type is no rt_dtype");
  CHECK(rt_session_run(nullptr, &c.error) == RT_INVALID_ARGUMENT);
  CHECK(c.message() == "rt_session_run: 'session' is null");
  CHECK(rt_model_input_count(nullptr) == 0);

  rt_model* model = c.model;
  CHECK(rt_model_open("absent.rtm", nullptr, &model, &c.error) == RT_SYSTEM);
  CHECK(model == nullptr);
  CHECK(rt_model_view(c.file.data(), 70, nullptr, nullptr, &model, &c.error) == RT_INVALID_MODEL);
  const rt_model_options limits = {.max_work = rt_model_work(c.model) - 1};
  CHECK(rt_model_view(c.file.data(), c.file.size(), &limits, nullptr, &model, nullptr) ==
        RT_OVER_LIMIT);
  const rt_session_options options = {.isa = "abacus"};
  rt_session* session = nullptr;
  CHECK(rt_session_create(c.model, &options, &session, nullptr) == RT_UNSUPPORTED);
}

TEST_CASE("C: zeroed options check the hash, and a field opts out") {
  std::vector<std::byte> file = counter();
  file.back() ^= std::byte{1};
  const auto open = [&](const rt_model_options& options) {
    rt_model* model = nullptr;
    const rt_code code =
        rt_model_view(file.data(), file.size(), &options, nullptr, &model, nullptr);
    rt_model_close(model);
    return code;
  };
  CHECK(open({}) == RT_INVALID_MODEL);
  CHECK(open({.check_hash = 1}) == RT_INVALID_MODEL);
  CHECK(open({.skip_hash = 1}) == RT_OK);
  CHECK(open({.check_hash = 1, .skip_hash = 1}) == RT_INVALID_MODEL);
}

TEST_CASE("C: zeroed options check the inputs, and a field opts out of each check") {
  Graph graph;
  graph.outputs = {{"y", quantize(graph.add_input("x", {DType::Float32, {1}}), {1, 0})}};
  graph.inputs[0].calibrated_range = {-1, 2};
  const auto run = [&](const rt_session_options& options, float value) {
    Handles c(write_model(graph), &options);
    CHECK(rt_model_input(c.model, 0).calibrated_min == -1);
    CHECK(rt_model_input(c.model, 0).calibrated_max == 2);
    CHECK(rt_session_run(c.session, nullptr) == RT_INVALID_ARGUMENT);
    const rt_tensor x = {RT_FLOAT32, {1, {1}}, &value};
    REQUIRE(rt_session_set_input(c.session, 0, &x, nullptr) == RT_OK);
    return rt_session_run(c.session, nullptr);
  };
  CHECK(run({}, 1) == RT_OK);
  CHECK(run({.skip_finite_check = 1}, 200) == RT_INVALID_ARGUMENT);
  CHECK(run({.skip_range_check = 1}, 200) == RT_OK);
  CHECK(run({.skip_range_check = 1}, NAN) == RT_INVALID_ARGUMENT);
  CHECK(run({.skip_finite_check = 1}, NAN) == RT_OK);
}

TEST_CASE("C: an observer may cancel a run") {
  Handles c(counter());
  const auto cancel = [](void* session, size_t, const rt_tensor*, uint64_t) {
    rt_session_cancel(static_cast<rt_session*>(session));
  };
  const rt_shape shape = rt_model_input(c.model, 0).max_shape;
  void* zeros = nullptr;
  REQUIRE(rt_session_resize_input(c.session, 0, &shape, &zeros, nullptr) == RT_OK);
  const rt_observer observer = {.after = cancel, .user = c.session};
  CHECK(rt_session_run_observed(c.session, &observer, &c.error) == RT_CANCELLED);
  CHECK(c.run() == std::vector<float>(8));
}

TEST_CASE("C: the caller's memory and threads give the same result") {
  Handles usual(mixed_model({16, 16}, {8, 8}));
  int calls = 0;
  const auto backward = [](void* user, size_t count, rt_task task, const void* argument) {
    ++*static_cast<int*>(user);
    while (count-- > 0) task(argument, count, count % 3);
  };
  const rt_thread_pool pool = {3, backward, &calls};
  rt_model_storage storage;
  rt_model* model = nullptr;
  REQUIRE(rt_model_view(usual.file.data(), usual.file.size(), nullptr, &storage, &model, nullptr) ==
          RT_OK);
  rt_session_options options = {.thread_pool = &pool};
  size_t needed = 0;
  REQUIRE(rt_session_memory_bytes(model, &options, &needed, nullptr) == RT_OK);

  const Guarded<std::byte> memory(needed);
  options.memory = memory.data();
  options.memory_bytes = needed - 1;
  rt_session* session = nullptr;
  CHECK(rt_session_create(model, &options, &session, nullptr) == RT_OUT_OF_MEMORY);
  options.memory_bytes = needed;
  REQUIRE(rt_session_create(model, &options, &session, nullptr) == RT_OK);
  CHECK(rt_session_threads(session) == 3);

  const Tensors inputs = mixed_inputs(16, 8);
  const rt_tensor image = {RT_FLOAT32, {4, {1, 16, 16, 32}}, inputs[0].view().data};
  const rt_tensor ids = {RT_INT32, {2, {1, 8}}, inputs[1].view().data};
  for (rt_session* each : {session, usual.session}) {
    REQUIRE(rt_session_set_input(each, 1, &ids, nullptr) == RT_OK);
    REQUIRE(rt_session_set_input(each, 0, &image, nullptr) == RT_OK);
  }
  REQUIRE(rt_session_run(session, nullptr) == RT_OK);
  const std::vector<float> expected = usual.run();
  const auto* actual = static_cast<const float*>(rt_session_output(session, 0).data);
  CHECK(std::equal(expected.begin(), expected.end(), actual));
  CHECK(calls > 0);
  rt_session_destroy(session);
  rt_model_close(model);
}

}  // namespace
}  // namespace rt::test
