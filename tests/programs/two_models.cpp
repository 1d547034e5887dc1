// Runs two embedded models side by side on inputs of zeros, and writes the first output of each.
// Given the path of a third model, it only tries to open that.
#include <rt/session.h>

#include <cstdio>
#include <cstdlib>

#include "first.h"
#include "second.h"

namespace {

std::byte first_memory[first::kMemoryBytes];
std::byte second_memory[second::kMemoryBytes];

rt::Status run(std::span<const std::byte> bytes, const rt::SessionOptions& options) {
  const rt::Result<rt::Model> model = rt::Model::view(bytes);
  if (!model.ok()) return model.status();
  rt::Result<rt::Session> session = rt::Session::create(*model, options);
  if (!session.ok()) return session.status();
  rt::Status status = session->resize_input(0, model->input(0).max_shape).status();
  if (status.ok()) status = session->run();
  if (status.ok()) std::fwrite(session->output(0).data, 1, session->output(0).bytes(), stdout);
  return status;
}

rt::Status run_both() {
  const rt::Status status = run(first::kBytes, {.isa = "scalar", .memory = first_memory});
  return status.ok() ? run(second::kBytes, {.threads = 2, .memory = second_memory}) : status;
}

}  // namespace

int main(int argc, char** argv) {
  const rt::Status status = argc > 1 ? rt::Model::open(argv[1]).status() : run_both();
  std::fputs(status.message(), stderr);
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
