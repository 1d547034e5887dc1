// Usage: replay_examples EXAMPLE...
// Runs folders that write_examples made, on every kernel set that this CPU has, and prints for each
// run whether it gave the saved bytes or was refused. One process does them all, because an
// emulator is slow to start.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "kernels/kernel_set.h"
#include "rt/session.h"
#include "runtime/io/npy.h"

namespace {

void check(const rt::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

bool gives_saved_output(const std::filesystem::path& folder, const char* isa) {
  const rt::Result<rt::Model> model = rt::Model::open((folder / "model.rtm").c_str());
  check(model.status());
  rt::Result<rt::Session> session = rt::Session::create(*model, {.isa = isa});
  check(session.status());
  for (size_t i = 0; i < model->input_count(); ++i) {
    const rt::io::Array input = rt::io::read_npy(folder / ("input_" + std::to_string(i) + ".npy"));
    check(session->set_input(i, input.view()));
  }
  check(session->run());

  const rt::io::Array saved = rt::io::read_npy(folder / "output.npy");
  const rt::TensorView output = session->output(0);
  return output.dtype == saved.dtype && output.shape == saved.shape &&
         std::equal(saved.bytes.begin(), saved.bytes.end(),
                    static_cast<const std::byte*>(output.data));
}

const char* verdict(const std::filesystem::path& folder, const char* isa) try {
  return gives_saved_output(folder, isa) ? "same" : "different";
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
