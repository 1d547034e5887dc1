// Goes through a bundle that tests/cross/bundles.py has written, on any target and with no heap. It
// prints the memory that each model takes there, and the outputs of each run.
#include <rt/session.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string_view>

extern "C" const std::byte rt_embedded_bundle[], rt_embedded_bundle_end[];

namespace {

enum class Kind : uint32_t { Model, Measure, Input, Run };

/// Its data follows it, padded to a multiple of its size.
struct alignas(64) Record {
  std::span<const std::byte> data() const {
    return {reinterpret_cast<const std::byte*>(this + 1), bytes};
  }
  const Record* next() const {
    const size_t records_of_data = (bytes + sizeof(Record) - 1) / sizeof(Record);
    return this + 1 + records_of_data;
  }

  Kind kind;
  uint32_t bytes;
  /// The threads to measure with, or the index of an input.
  uint32_t number;
  uint32_t rank;
  uint32_t sizes[rt::kMaxRank];
};

std::byte session_memory[160 * 1024];

void print(std::string_view text) {
  if (write(STDOUT_FILENO, text.data(), text.size()) < 0) _exit(EXIT_FAILURE);
}

void check(const rt::Status& status) {
  if (status.ok()) return;
  print(status.message());
  _exit(EXIT_FAILURE);
}

/// The record's data names a kernel set.
void measure(const rt::Model& model, const Record& record) {
  const std::string_view isa(reinterpret_cast<const char*>(record.data().data()), record.bytes);
  for (const bool keep_inputs : {true, false}) {
    const rt::Result<size_t> bytes = rt::Session::memory_bytes(
        model, {.threads = record.number, .isa = isa, .keep_inputs = keep_inputs});
    check(bytes.status());
    char digits[24];
    print({digits, std::to_chars(digits, std::end(digits), *bytes).ptr});
    print(keep_inputs ? " " : "\n");
  }
}

void set_input(const rt::Model& model, rt::Session& session, const Record& record) {
  rt::Shape shape;
  for (const uint32_t size : std::span(record.sizes, record.rank)) shape.push_back(size);
  check(session.set_input(record.number,
                          {model.input(record.number).dtype, shape, record.data().data()}));
}

void run(const rt::Model& model, rt::Session& session) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  check(session.run());
  for (size_t i = 0; i < model.output_count(); ++i) {
    const rt::TensorView output = session.output(i);
    for (const uint8_t byte : std::span(static_cast<const uint8_t*>(output.data), output.bytes())) {
      const char digits[] = {kDigits[byte / 16], kDigits[byte % 16]};
      print({digits, 2});
    }
    print("\n");
  }
}

/// Gives the next model's record.
const Record* replay(const Record* record, const Record* end) {
  const rt::Result<rt::Model> model = rt::Model::view(record->data());
  check(model.status());
  for (record = record->next(); record != end && record->kind == Kind::Measure;
       record = record->next()) {
    measure(*model, *record);
  }
  if (record == end || record->kind == Kind::Model) return record;

  rt::Result<rt::Session> session =
      rt::Session::create(*model, {.memory = session_memory, .check_finite = false});
  check(session.status());
  for (; record != end && record->kind != Kind::Model; record = record->next()) {
    record->kind == Kind::Input ? set_input(*model, *session, *record) : run(*model, *session);
  }
  return record;
}

}  // namespace

int main() {
  const auto* record = reinterpret_cast<const Record*>(rt_embedded_bundle);
  const auto* end = reinterpret_cast<const Record*>(rt_embedded_bundle_end);
  while (record != end) record = replay(record, end);
}
