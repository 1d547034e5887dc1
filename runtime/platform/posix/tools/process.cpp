#include "runtime/platform/process.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>

namespace rt::platform {

std::vector<std::string> start_process(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);
  return {argv + std::min(argc, 1), argv + argc};
}

uint64_t physical_memory_bytes() {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? static_cast<uint64_t>(pages * sysconf(_SC_PAGESIZE)) : 0;
}

std::optional<int64_t> private_memory_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    int64_t kibibytes = 0;
    if (word == "RssAnon:" && status >> kibibytes) return 1024 * kibibytes;
  }
  return std::nullopt;
}

bool input_is_terminal() { return isatty(STDIN_FILENO) != 0; }

const char* end_of_input_keys() { return "Ctrl-D"; }

std::optional<std::string> read_line() {
  std::string line;
  if (!std::getline(std::cin, line)) return std::nullopt;
  return line;
}

void on_interrupt(void (*handler)(int)) {
  static void (*before)(int) = SIG_DFL;
  before = std::signal(SIGINT, handler != nullptr ? handler : before);
}

}  // namespace rt::platform
