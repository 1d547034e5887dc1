// Usage: replay_examples EXAMPLE...
// Runs folders that write_examples made, on every kernel set that this CPU has, and prints for each
// run whether it gave the saved bytes or was refused. One process does them all, because an
// emulator is slow to start.
#include <cstdio>
#include <stdexcept>

#include "kernels/kernel_set.h"
#include "tests/recording/recording.h"

namespace {

const char* verdict(const char* folder, const char* isa) try {
  return rt::test::Recording(folder).replay({.isa = isa, .check_finite = false}).empty()
             ? "same"
             : "different";
} catch (const std::runtime_error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return "refused";
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    for (const rt::kernels::KernelSet& set : rt::kernels::kernel_sets()) {
      if (!set.supported()) continue;
      std::printf("%s %s %s\n", verdict(argv[i], set.name), set.name, argv[i]);
    }
  }
}
