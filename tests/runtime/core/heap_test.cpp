// Wraps the C library's allocator, for this whole program, in one that counts. That
// sees every thread, operator new, and the C library's own needs.
#include <doctest/doctest.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "tests/converter/support/mixed_model.h"
#include "tests/runtime/ops/examples.h"

// A sanitizer brings its own allocator.
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
constexpr bool kCounting = true;
#define RT_REPLACE_ALLOCATOR
#else
constexpr bool kCounting = false;
#endif

static std::atomic<size_t> allocations;

#ifdef RT_REPLACE_ALLOCATOR
// NOLINTBEGIN(readability-*): the names are the C library's
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static void* counted(void* block) {
  ++allocations;
  return block;
}
void* malloc(size_t size) noexcept { return counted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) noexcept { return counted(__libc_calloc(count, size)); }
void* realloc(void* block, size_t size) noexcept { return counted(__libc_realloc(block, size)); }
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return counted(__libc_memalign(alignment, size));
}
int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  *block = aligned_alloc(alignment, size);
  return *block != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-*)
#endif

namespace rt::test {
namespace {

using converter::check;
using converter::unwrap;

template <class Action>
size_t allocations_in(const Action& action) {
  const size_t before = allocations;
  action();
  return allocations - before;
}

void run(Session& session, const Tensors& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) check(session.set_input(i, inputs[i].view()));
  check(session.run());
}

TEST_SUITE("heap" * doctest::skip(!kCounting)) {
  TEST_CASE("the count sees the C++ library allocate") {
    CHECK(allocations_in([] { mixed_inputs(1, 1); }) > 0);
  }

  TEST_CASE("a session allocates once, or never if it is given memory") {
    const std::vector<std::byte> file = mixed_model({1, 8}, {1, 8});
    const Tensors inputs = mixed_inputs(5, 5);
    const auto whole_life = [&](std::span<std::byte> memory) {
      return allocations_in([&] {
        const Model model = unwrap(Model::view(file));
        Session session = unwrap(Session::create(model, {.memory = memory}));
        run(session, inputs);
      });
    };
    std::vector<std::byte> memory(unwrap(Session::memory_bytes(unwrap(Model::view(file)))));
    CHECK(whole_life({}) == 1);
    CHECK(whole_life(memory) == 0);
  }

  TEST_CASE("running, resizing and failing allocate nothing, from the first run on") {
    const std::vector<std::byte> file = mixed_model({1, 32}, {1, 64});
    const std::vector<Tensors> runs = {mixed_inputs(3, 2), mixed_inputs(32, 64),
                                       mixed_inputs(17, 40), mixed_inputs(1, 1)};
    const Constant unknown_word({1, 1}, std::vector{9999});
    for (const size_t threads : {1, 2}) {
      Loaded loaded(file, {.threads = threads});
      Session& session = loaded.session;
      int failures = 0;
      CHECK(allocations_in([&] {
              for (const Tensors& inputs : runs) run(session, inputs);
              session.reset_state();
              failures += !session.set_input("absent", unknown_word.view()).ok();
              failures += !session.resize_input(1, {1, 65}).ok();
              check(session.set_input("ids", unknown_word.view()));
              failures += !session.run().ok();
            }) == 0);
      CHECK(failures == 3);
    }
  }

  TEST_CASE("100,000 runs with changing shapes allocate nothing, and the last is right") {
    converter::Graph graph;
    Random random;
    const Size rows = graph.algebra()->add_dimension("rows", {0, 6});
    const Value x = graph.add_input("x", {DType::Float32, {rows, 3}});
    const Value y = linear(x, graph.constant(random_floats(random, {2, 3})), {});
    graph.outputs = {{"y", y}};
    std::vector<Tensors> runs;
    for (const int64_t size : {3, 0, 6, 1, 5}) runs.push_back({random_floats(random, {size, 3})});

    Loaded loaded(graph);
    const auto run_all = [&] {
      for (size_t i = 0; i < 100'000; ++i) run(loaded.session, runs[i % runs.size()]);
    };
    CHECK(allocations_in(run_all) == 0);
    CHECK(identical({Constant(loaded.session.output(0))}, run_graph(graph, runs.back())));
  }

  TEST_CASE("no operator allocates") {
    for (const Example& example : all_examples()) {
      for (const size_t threads : {1, 2}) {
        Loaded loaded(example.file, {.threads = threads});
        INFO(std::string(schema::EnumNameOp(example.op)));
        CHECK(allocations_in([&] { run(loaded.session, example.inputs); }) == 0);
      }
    }
  }
}

}  // namespace
}  // namespace rt::test
