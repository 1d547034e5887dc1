// Runs the recordings that tests/cross/test_cores.py has packed into one file, and prints a line
// for each output of each run: its shape, and its bytes in hexadecimal.
//
// Numbers in the file have 32 bits. A recording is its count of runs and its model, and then for
// each input of each run the rank, the sizes and the elements. Both models and elements are their
// count of bytes, zeros up to a multiple of 64, and the bytes.
#include <rt/session.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <utility>

extern "C" const std::byte rt_embedded_recordings[], rt_embedded_recordings_end[];

namespace {

std::byte session_memory[3 << 20];
const std::byte* next = rt_embedded_recordings;

uint32_t read_number() {
  uint32_t number = 0;
  std::memcpy(&number, next, sizeof(number));
  next += sizeof(number);
  return number;
}

std::span<const std::byte> read_bytes() {
  const size_t count = read_number();
  const std::byte* first = next + -reinterpret_cast<uintptr_t>(next) % 64;
  next = first + count;
  return {first, count};
}

void print(std::string_view text) {
  if (write(STDOUT_FILENO, text.data(), text.size()) < 0) _exit(EXIT_FAILURE);
}

void print_bytes(const void* data, size_t count) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  char text[256];
  size_t length = 0;
  for (const uint8_t byte : std::span(static_cast<const uint8_t*>(data), count)) {
    text[length++] = kDigits[byte / 16];
    text[length++] = kDigits[byte % 16];
    if (length == sizeof(text)) print({text, std::exchange(length, 0)});
  }
  print({text, length});
}

void check(const rt::Status& status) {
  if (status.ok()) return;
  print(status.message());
  _exit(EXIT_FAILURE);
}

void replay() {
  const size_t runs = read_number();
  const rt::Result<rt::Model> model = rt::Model::view(read_bytes());
  check(model.status());
  rt::Result<rt::Session> session =
      rt::Session::create(*model, {.memory = session_memory, .check_finite = false});
  check(session.status());
  for (size_t run = 0; run < runs; ++run) {
    for (size_t i = 0; i < model->input_count(); ++i) {
      int64_t sizes[8];
      const std::span shape(sizes, read_number());
      for (int64_t& size : shape) size = read_number();
      check(session->set_input(
          i, {model->input(i).dtype, {shape.begin(), shape.end()}, read_bytes().data()}));
    }
    check(session->run());
    for (size_t i = 0; i < model->output_count(); ++i) {
      const rt::TensorView output = session->output(i);
      for (const int64_t size : output.shape) print_bytes(&size, sizeof(size));
      print(" ");
      print_bytes(output.data, output.bytes());
      print("\n");
    }
  }
}

}  // namespace

int main() {
  while (next != rt_embedded_recordings_end) replay();
}
