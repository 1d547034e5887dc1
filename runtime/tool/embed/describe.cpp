// Verifies a model, and prints what a program has to know about it at compile time. It runs on the
// desktop, for any target:
//
//   rt_describe MODEL.rtm KERNEL_FOLDER bare|hosted THREADS
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include "runtime/core/base/error.h"
#include "runtime/core/session_plan.h"
#include "runtime/tool/embed/memory.h"
#include "runtime/tool/embed/needs.h"

namespace rt::embed {
namespace {

struct alignas(64) Line {
  std::byte bytes[64];
};

Status describe(std::span<const std::byte> file, const Family& family, SessionKind kind) {
  RT_TRY(verify(file, {}));
  for (const bool keep_inputs : {true, false}) {
    kind.keep_inputs = keep_inputs;
    const char* name = keep_inputs ? "kMemoryBytes" : "kTightMemoryBytes";
    std::printf("inline constexpr size_t %s = %s;\n", name,
                memory_of(file, family, kind).expression().c_str());
  }
  std::puts(
      "static_assert(kMemoryBytes != 0, \"the model is too large for this target's address "
      "space\");");
  std::fputs(define_needs(needs_of(file, family)).c_str(), stdout);
  return {};
}

Status run(std::span<char*> arguments) {
  RT_REQUIRE(arguments.size() == 5, "give a model, a kernel folder, bare or hosted, and threads");
  char* end = nullptr;
  const SessionKind kind = {.bare_metal = std::string_view(arguments[3]) == "bare",
                            .threads = std::strtoul(arguments[4], &end, 10)};
  RT_REQUIRE(*end == '\0' && kind.threads >= 1 && kind.threads <= kMaxThreads,
             "cannot use {} threads; choose from 1 to {}", std::string_view(arguments[4]),
             kMaxThreads);

  std::error_code failure;
  const size_t size = std::filesystem::file_size(arguments[1], failure);
  RT_REQUIRE(!failure, "cannot read it: {}", std::string_view(failure.message()));
  std::vector<Line> lines(size / sizeof(Line) + 1);
  std::ifstream stream(arguments[1], std::ios::binary);
  stream.read(reinterpret_cast<char*>(lines.data()), static_cast<std::streamsize>(size));
  RT_REQUIRE(stream.good(), "cannot read it: {}", std::string_view(std::strerror(errno)));
  return describe(std::as_bytes(std::span(lines)).first(size), family_of(arguments[2]), kind);
}

}  // namespace
}  // namespace rt::embed

int main(int argc, char** argv) {
  const rt::Status status = rt::embed::run({argv, static_cast<size_t>(argc)});
  if (status.ok()) return EXIT_SUCCESS;
  std::fputs(status.message(), stderr);
  return EXIT_FAILURE;
}
