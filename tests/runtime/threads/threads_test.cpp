// What the thread sanitizer runs. It rebuilds all that this program links, so it does without the
// converter: one model is written here, and the others are the files of tests/compatibility.
#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>
#include <ctime>
#include <memory>
#include <thread>

#include "rt/session.h"
#include "runtime/platform/platform.h"
#include "schema/graph_generated.h"
#include "schema/header.h"
#include "tests/recording/recording.h"
#include "tests/support/random.h"

#if defined(_WIN32)
#include "runtime/platform/windows/system.h"
#endif

namespace rt::test {
namespace {

using schema::Op;
using Type = schema::DType;

constexpr int kSide = 20;
constexpr int kChannels = 32;
constexpr size_t kElements = 2 * kSide * kSide * kChannels;

/// Writes a model in which each node reads the one before, and all tensors have one shape.
class Chain {
 public:
  Chain() {
    for (const int size : {1, 2, kSide, kChannels}) {
      graph_.expressions.emplace_back(size, 0, 0, schema::SizeOp::Number);
    }
    add_tensor(Type::Float32);
    graph_.inputs.push_back(port("x"));
  }

  /// Random elements are as good packed as dense, if N and K need no padding.
  template <class T>
  schema::ConstantT constant(const std::vector<int>& shape, const std::vector<T>& values,
                             schema::Layout layout) {
    const uint64_t offset = weights_.size();
    const auto bytes = std::as_bytes(std::span(values));
    weights_.insert(weights_.end(), bytes.begin(), bytes.end());
    const Type type = sizeof(T) == 1 ? Type::Int8 : Type::Float32;
    return {.dtype = type, .shape = shape, .offset = offset, .layout = layout};
  }

  void add(Op op, Type result, schema::AttributesT attributes = {},
           const std::optional<schema::ConstantT>& weights = {}) {
    schema::NodeT node;
    node.op = op;
    node.inputs.assign(op == Op::Attention ? 3 : 1, last());
    if (weights) {
      attributes.dtype = result;
      attributes.window = {3, 3};
      attributes.strides = attributes.dilations = {1, 1};
      node.sizes = {0, 0, 0, 0};
      graph_.constants.push_back(std::make_unique<schema::ConstantT>(*weights));
    }
    node.attributes = std::make_unique<schema::AttributesT>(std::move(attributes));
    add_tensor(result);
    node.outputs = {last()};
    graph_.nodes.push_back(std::make_unique<schema::NodeT>(std::move(node)));
  }

  std::vector<std::byte> finish() {
    graph_.outputs.push_back(port("y"));
    int constant = last();
    for (const auto& node : graph_.nodes) {
      if (!node->sizes.empty()) node->inputs.push_back(++constant);
    }
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(schema::Graph::Pack(builder, &graph_));
    const schema::Header header = {.graph_bytes = builder.GetSize(),
                                   .weights_offset = 64 + (builder.GetSize() + 63) / 64 * 64,
                                   .weights_bytes = weights_.size()};
    std::vector<std::byte> file(header.weights_offset);
    std::memcpy(file.data(), &header, sizeof(header));
    std::memcpy(&file[sizeof(header)], builder.GetBufferPointer(), builder.GetSize());
    file.insert(file.end(), weights_.begin(), weights_.end());
    return file;
  }

 private:
  int last() const { return static_cast<int>(graph_.tensors.size()) - 1; }
  void add_tensor(Type type) {
    const uint64_t bytes = kElements * sizeof(float);
    graph_.tensors.push_back(std::make_unique<schema::TensorT>(schema::TensorT{
        .dtype = type, .shape = shape_, .offset = graph_.arena_bytes, .capacity = bytes}));
    graph_.arena_bytes += bytes;
  }
  std::unique_ptr<schema::PortT> port(const char* name) const {
    auto port = std::make_unique<schema::PortT>();
    port->name = name;
    port->tensor = last();
    port->shape = {1, 2, 2, 3};
    port->min_shape = shape_;
    return port;
  }

  std::vector<int> shape_ = {2, kSide, kSide, kChannels};
  schema::GraphT graph_;
  std::vector<std::byte> weights_;
};

std::vector<std::byte> chain_model() {
  using schema::Layout;
  constexpr int kDepth = 9 * kChannels;
  const schema::Quantization bytes(1.0F / 128, 128);
  Random random;
  Chain chain;
  chain.add(Op::DepthwiseConv, Type::Float32, {},
            chain.constant({kChannels, 9}, random.reals(kDepth), Layout::NK16n));
  chain.add(Op::Quantize, Type::UInt8, {.quantization = {bytes}});
  chain.add(Op::Conv, Type::Float32, {},
            chain.constant({1, kChannels, kDepth},
                           random.integers<int8_t>(kChannels * kDepth, -30, 30), Layout::NK16n4k));
  chain.add(Op::LayerNorm, Type::Float32, {.epsilon = 1e-5F});
  chain.add(Op::Attention, Type::Float32, {.scale = 0.1F});
  chain.add(Op::Transpose, Type::Float32, {.axes = {0, 2, 1, 3}});
  chain.add(
      Op::Conv, Type::Float32, {},
      chain.constant({1, kChannels, kDepth}, random.reals(kChannels * kDepth), Layout::NK16n));
  chain.add(Op::Unary, Type::Float32, {.unary = schema::UnaryFunction::Gelu});
  chain.add(Op::Softmax, Type::Float32);
  return chain.finish();
}

/// The output of the last of a few runs; nothing if a call fails.
std::vector<float> run(const Model& model, Session& session, uint32_t seed) {
  const std::vector<float> x = Random(seed).reals(kElements);
  const TensorView input = {DType::Float32, model.input(0).max_shape, x.data()};
  if (!session.set_input(0, input).ok() || !session.run().ok() || !session.run().ok()) return {};
  const std::span<const float> y = session.output(0).as<float>();
  return {y.begin(), y.end()};
}

std::vector<float> run(const Model& model, const SessionOptions& options, uint32_t seed) {
  Result<Session> session = Session::create(model, options);
  return session.ok() ? run(model, *session, seed) : std::vector<float>();
}

/// As an app might write one: it starts threads for each call, and deals the tasks backwards.
struct AppPool final : ThreadPool {
  size_t threads() const override { return 3; }
  void parallel_for(size_t count, Task task, const void* argument) override {
    ++calls;
    std::vector<std::jthread> workers;
    workers.reserve(threads());
    for (size_t thread = 0; thread < threads(); ++thread) {
      workers.emplace_back([=, step = threads()] {
        for (size_t i = thread; i < count; i += step) task(argument, count - 1 - i, thread);
      });
    }
  }
  size_t calls = 0;
};

TEST_CASE("the pool runs each task once, and never two at a time under one thread number") {
  struct Tally {
    std::vector<int> runs;
    std::vector<std::atomic<int>> busy;
    std::atomic<int> clashes;
  };
  const ThreadPool::Task task = [](const void* argument, size_t index, size_t thread) {
    Tally& tally = **static_cast<Tally* const*>(argument);
    tally.clashes += tally.busy.at(thread).exchange(1, std::memory_order_relaxed);
    ++tally.runs.at(index);
    if (index % 16 == 0) std::this_thread::yield();
    tally.busy[thread].store(0, std::memory_order_relaxed);
  };
  for (const size_t threads : {2, 3, 8}) {
    alignas(64) std::array<std::byte, 1024> memory;
    REQUIRE(platform::thread_pool_bytes(threads) <= memory.size());
    const Result<ThreadPool*> pool = platform::start_thread_pool(memory.data(), threads);
    REQUIRE(pool.ok());
    for (size_t round = 0; round < 200; ++round) {
      // Long enough for the workers to fall asleep.
      if (round % 50 == 49) std::this_thread::sleep_for(std::chrono::milliseconds(3));
      const size_t count = round % 41;
      Tally tally = {std::vector<int>(count), std::vector<std::atomic<int>>(threads), 0};
      Tally* const argument = &tally;
      (*pool)->parallel_for(count, task, static_cast<const void*>(&argument));
      CHECK(tally.runs == std::vector<int>(count, 1));
      CHECK(tally.clashes == 0);
    }
    platform::stop_thread_pool(*pool);
  }
}

double cpu_seconds() {
#if defined(_WIN32)
  // There std::clock() gives the time on the wall.
  FILETIME start = {}, end = {}, kernel = {}, user = {};
  GetProcessTimes(GetCurrentProcess(), &start, &end, &kernel, &user);
  return 1e-7 *
         static_cast<double>(std::bit_cast<uint64_t>(kernel) + std::bit_cast<uint64_t>(user));
#else
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
#endif
}

/// Whether the process, within some seconds, gets through a pause without using the CPU.
bool comes_to_rest() {
  for (int attempt = 0; attempt < 50; ++attempt) {
    const double before = cpu_seconds();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (cpu_seconds() - before < 0.001) return true;
  }
  return false;
}

TEST_CASE("a job on brief threads runs here too, and each call has its own number") {
  for (const size_t most : {1, 2, 4}) {
    std::array<int, 8> calls = {};
    platform::run_on_threads(
        most, [](void* shared, size_t thread) { ++static_cast<int*>(shared)[thread]; },
        calls.data());
    const auto count = static_cast<size_t>(std::ranges::count(calls, 1));
    CHECK((count >= 1 && count <= most));
    CHECK(std::ranges::count(calls, 0) + count == calls.size());
    CHECK(std::ranges::count(std::span(calls).subspan(most), 0) + most == calls.size());
  }
}

TEST_CASE("sessions that share a model") {
  const std::vector<std::byte> file = chain_model();
  // On 32-bit CPUs a vector of bytes is aligned to only 8.
  struct alignas(16) Block {
    std::array<std::byte, 16> bytes;
  };
  std::vector<Block> blocks(file.size() / sizeof(Block) + 1);
  std::memcpy(blocks.data(), file.data(), file.size());
  const Result<Model> model =
      Model::view(std::as_bytes(std::span(blocks)).first(file.size()), {.check_hash = false});
  REQUIRE(std::string(model.status().message()) == "");

  SUBCASE("run at the same time, each on its own threads") {
    std::vector<std::vector<float>> outputs(3);
    {
      std::vector<std::jthread> callers;
      callers.reserve(outputs.size());
      for (uint32_t i = 0; i < outputs.size(); ++i) {
        callers.emplace_back([&, i] { outputs[i] = run(*model, {.threads = i + 1}, i); });
      }
    }
    for (uint32_t i = 0; i < outputs.size(); ++i) {
      CHECK(outputs[i].size() == kElements);
      CHECK(outputs[i] == run(*model, {}, i));
    }
    CHECK(outputs[0] != outputs[1]);
  }
  SUBCASE("run on an app's own pool") {
    AppPool pool;
    CHECK(run(*model, {.thread_pool = &pool}, 1) == run(*model, {}, 1));
    CHECK(pool.calls >= 8);
  }
  SUBCASE("use no CPU while idle, before a run and after one") {
    Result<Session> session = Session::create(*model, {.threads = 3});
    REQUIRE(session.ok());
    CHECK(comes_to_rest());
    CHECK(run(*model, *session, 1).size() == kElements);
    CHECK(comes_to_rest());
  }
  SUBCASE("may end before their threads have done anything") {
    for (int i = 0; i < 50; ++i) CHECK(Session::create(*model, {.threads = 4}).ok());
  }
}

TEST_CASE("many sessions of one model begin, run and end at the same time") {
  // Between them these have every operator, changing shapes, states and a cache.
  for (const auto& entry : std::filesystem::directory_iterator(RT_VERSION_1_FILES)) {
    INFO(entry.path().string());
    const Recording recording(entry.path());
    std::vector<std::string> differences(8);
    {
      std::vector<std::jthread> callers;
      callers.reserve(differences.size());
      for (size_t i = 0; i < differences.size(); ++i) {
        callers.emplace_back([&, i] {
          for (size_t round = 0; round < 3; ++round) {
            differences[i] += recording.replay({.threads = 1 + (i + round) % 3});
          }
        });
      }
    }
    for (const std::string& difference : differences) CHECK(difference == "");
  }
}

}  // namespace
}  // namespace rt::test
