// Runs a model that was built into the program, without a heap, and prints the bytes of each output
// in hexadecimal. The same source runs on a Cortex-M4 and on Linux.
//
//   convert keywords.tflite -o keywords.rtm
//   cmake --preset cortex-m4 -DRT_FIRMWARE_MODEL=keywords.rtm && cmake --build --preset cortex-m4
#include <rt/session.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "network.h"

extern "C" const std::byte rt_embedded_input[], rt_embedded_input_end[];

namespace {

std::byte session_memory[network::kTightMemoryBytes];

void print(std::string_view text, int descriptor = STDOUT_FILENO) {
  if (write(descriptor, text.data(), text.size()) < 0) _exit(EXIT_FAILURE);
}

void print_output(std::string_view name, const rt::TensorView& tensor) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  print(name);
  print(": ");
  for (const uint8_t byte : std::span(static_cast<const uint8_t*>(tensor.data), tensor.bytes())) {
    const char digits[] = {kDigits[byte / 16], kDigits[byte % 16]};
    print({digits, 2});
  }
  print("\n");
}

/// `bytes` holds one input after another, each at its largest shape. If it is empty, the inputs
/// are zeros.
rt::Status set_inputs(const rt::Model& model, rt::Session& session,
                      std::span<const std::byte> bytes) {
  const bool zeros = bytes.empty();
  size_t index = 0;
  for (; index < model.input_count(); ++index) {
    const rt::PortInfo port = model.input(index);
    const rt::Result<std::span<std::byte>> input = session.resize_input(index, port.max_shape);
    if (!input.ok()) return input.status();
    if (zeros) continue;
    if (input->size() > bytes.size()) break;
    std::memcpy(input->data(), bytes.data(), input->size());
    bytes = bytes.subspan(input->size());
  }
  if (index == model.input_count() && bytes.empty()) return {};
  return {rt::Code::InvalidArgument,
          "RT_FIRMWARE_INPUT has the wrong size; give the inputs' raw elements, with no header"};
}

/// Not inlined, so that a profiler can find where an inference begins and ends.
[[gnu::noinline]] rt::Status infer(rt::Session& session) { return session.run(); }

rt::Status run() {
  const rt::Result<rt::Model> model = rt::Model::view(network::kBytes);
  if (!model.ok()) return model.status();
  rt::Result<rt::Session> session =
      rt::Session::create(*model, {.memory = session_memory, .keep_inputs = false});
  if (!session.ok()) return session.status();

  rt::Status status;
  for (int i = 0; status.ok() && i < RT_FIRMWARE_RUNS; ++i) {
    if (i > 0) session->reset_state();
    status = set_inputs(*model, *session, {rt_embedded_input, rt_embedded_input_end});
    if (status.ok()) status = infer(*session);
  }
  for (size_t i = 0; status.ok() && i < model->output_count(); ++i) {
    print_output(model->output(i).name, session->output(i));
  }
  return status;
}

}  // namespace

int main() {
  const rt::Status status = run();
  if (status.ok()) return EXIT_SUCCESS;
  print(status.message(), STDERR_FILENO);
  print("\n", STDERR_FILENO);
  return EXIT_FAILURE;
}
