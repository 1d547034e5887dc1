#include <doctest/doctest.h>
#include <pthread.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/kernel_set.h"
#include "tests/recording/recording.h"

namespace rt::test {
namespace {

// Frames are far larger without optimization, and under a sanitizer.
#if defined(NDEBUG) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
constexpr bool kOptimized = true;
#else
constexpr bool kOptimized = false;
#endif

/// How far down `action` writes on a new thread's stack, from the top of that.
size_t depth_of(std::function<void()> action) {
  constexpr std::byte kPaint{0xa5};
  std::vector<std::byte> stack(size_t{1} << 20, kPaint);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstack(&attributes, stack.data(), stack.size()) == 0);
  const auto call = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread = {};
  REQUIRE(pthread_create(&thread, &attributes, call, &action) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return stack.end() - std::ranges::find_if(stack, [](std::byte byte) { return byte != kPaint; });
}

TEST_CASE("every operator stays within the stated stack on every kernel set" *
          doctest::skip(!kOptimized)) {
  const size_t idle = depth_of([] {});
  for (const kernels::KernelSet& set : kernels::kernel_sets()) {
    if (!set.supported()) continue;
    size_t most = 0;
    for (const auto& entry : std::filesystem::directory_iterator(RT_VERSION_1_FILES)) {
      const Recording recording(entry.path());
      bool right = false;
      most = std::max(most, depth_of([&] {
                              right = Model::view(recording.model().bytes()).ok() &&
                                      recording.replay({.isa = set.name}).empty();
                            }) - idle);
      CHECK(right);
    }
    INFO(std::string(set.name));
    CHECK(most > 1024);
    CHECK(most <= Session::kStackBytes);
  }
}

}  // namespace
}  // namespace rt::test
