// What the program around a session may do: fork, and choose its own float mode.
#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <cstdlib>
#include <memory>

#include "kernels/kernel_set.h"
#include "tests/converter/support/mixed_model.h"
#include "tests/converter/support/special_values.h"
#include "tests/runtime/ops/examples.h"

namespace rt::test {
namespace {

/// Whether `body` gives true in a child process. One that crashes or hangs does not.
bool holds_in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    constexpr unsigned kHangSeconds = 120;
    alarm(kHangSeconds);
    _exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST_CASE("a child of fork() runs and destroys its parent's session") {
  auto loaded =
      std::make_unique<Loaded>(mixed_model({24, 24}, {64, 64}), SessionOptions{.threads = 3});
  const Tensors inputs = mixed_inputs(24, 64);
  const Tensors expected = loaded->run(inputs);
  CHECK(holds_in_child([&] {
    const bool same = identical(loaded->run(inputs), expected);
    // The C library gives new threads the stacks, and so the handles, of those that are gone.
    Loaded own(loaded->file, {.threads = 3});
    loaded.reset();
    return same && identical(own.run(inputs), expected);
  }));
  CHECK(identical(loaded->run(inputs), expected));
}

#if defined(__GLIBC__)
TEST_CASE("no operator sets off a trap that the app has enabled, and the traps stay enabled") {
  const auto with_traps = [](const std::vector<std::byte>& file, const Tensors& inputs,
                             const char* isa) {
    const SessionOptions options = {.threads = 2, .isa = isa, .check_finite = false};
    const Tensors expected = Loaded(file, options).run(inputs);
    std::feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    std::fesetround(FE_UPWARD);
    const int enabled = fegetexcept();
    const Tensors outputs = Loaded(file, options).run(inputs);
    const bool kept = fegetexcept() == enabled && std::fegetround() == FE_UPWARD;
    std::fesetenv(FE_DFL_ENV);
    return kept && identical(outputs, expected);
  };
  const std::vector<std::byte> mixed = mixed_model({24, 24}, {64, 64});
  for (const kernels::KernelSet& set : kernels::kernel_sets()) {
    if (!set.supported()) continue;
    CHECK(with_traps(mixed, mixed_inputs(24, 64), set.name));
    for (const Example& example : all_examples()) {
      CHECK(
          with_traps(example.file, with_special_values(example.inputs, Special::Mixed), set.name));
    }
  }
}
#endif

}  // namespace
}  // namespace rt::test
