#include "tests/fuzz/convert_file.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <typeinfo>

#include "converter/convert.h"
#include "converter/error.h"
#include "converter/limits.h"
#include "converter/report/summary.h"
#include "converter/writer/writer.h"
#include "rt/session.h"

namespace rt::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr converter::Limits kLowLimits = {.nodes = 5000,
                                          .nesting = 16,
                                          .constant_bytes = 8 << 20,
                                          .folding_steps = 4 << 20,
                                          .per_stored_byte = 4,
                                          .trial_bytes = 2 << 20,
                                          .trial_work = 1 << 16};
constexpr size_t kLargestFile = 16 << 20;
constexpr size_t kLargestSession = 2 << 20;
constexpr uint64_t kMostWork = 2 << 20;
/// At the default bound, a loop would pass the limits above, and never be run.
constexpr int kMostTrips = 20;

[[noreturn]] void fault(const char* kind, const char* message) {
  std::fprintf(stderr, "fault: %s: %s\n", kind, message);
  std::abort();
}

struct ScratchFolder {
  ScratchFolder() {
    const fs::path parent = fs::is_directory("/dev/shm") ? "/dev/shm" : fs::temp_directory_path();
    std::string name = parent / "rt-fuzz-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fault("cannot make a folder", name.c_str());
    path = name;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

/// The names in each `flag NAME=value` of a message.
std::vector<std::string> names_after(std::string_view message, std::string_view flag,
                                     std::string_view value) {
  std::vector<std::string> names;
  for (size_t end = 0; (end = message.find(value)) != message.npos;) {
    if (const size_t start = message.rfind(flag, end); start != message.npos) {
      std::string_view name = message.substr(0, end).substr(start + flag.size());
      if (name.size() > 1 && name.starts_with('\'')) name = name.substr(1, name.size() - 2);
      names.emplace_back(name);
    }
    message.remove_prefix(end + value.size());
  }
  return names;
}

/// Adds the flags that a refusal asks for, as a user would. Tells whether there were any.
bool add_bounds(std::string_view message, converter::InputOptions& options) {
  const size_t before = options.dimensions.size() + options.shapes.size();
  for (const std::string& name : names_after(message, "--dim ", "=MIN:MAX")) {
    options.dimensions.try_emplace(name, converter::Range{1, 8});
  }
  for (const std::string& name : names_after(message, "--shape ", "=AxBx...")) {
    options.shapes.try_emplace(name, std::vector<int64_t>{1, 4});
  }
  return options.dimensions.size() + options.shapes.size() > before;
}

void run_if_small(const Model& model) {
  if (model.work() > kMostWork) return;
  const Result<size_t> memory = Session::memory_bytes(model);
  if (!memory.ok() || *memory > kLargestSession) return;
  Result<Session> session = Session::create(model);
  if (!session.ok()) fault("a converted model gets no session", session.status().message());
  for (size_t i = 0; i < model.input_count(); ++i) {
    const Status status = session->resize_input(i, model.input(i).max_shape).status();
    if (!status.ok()) fault("a converted model refuses its largest input", status.message());
  }
  // Zeros may well be no input for it, as when it divides by them.
  static_cast<void>(session->run());
}

void convert_and_run(const fs::path& path, const converter::Options& options) {
  const converter::Conversion conversion = converter::convert(path, options);
  const converter::ModelFile file(conversion.graphs());
  if (file.outline().size() > kLargestFile) return;
  const std::vector<std::byte> bytes = file.bytes();
  const Result<Model> model = Model::view(bytes);
  if (!model.ok()) fault("a converted model does not load", model.status().message());
  converter::report::summary(*model, conversion);
  run_if_small(*model);
}

}  // namespace

const fs::path& scratch_folder() {
  static const ScratchFolder folder;
  return folder.path;
}

fs::path write_scratch_file(const fs::path& name, std::span<const uint8_t> bytes) {
  fs::path path = scratch_folder() / name;
  if (name.has_parent_path()) fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  if (!file.flush()) fault("cannot write", path.c_str());
  return path;
}

bool convert_file(const fs::path& model, converter::Options options) {
  converter::limits() = kLowLimits;
  options.inputs.max_trips = kMostTrips;
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      convert_and_run(model, options);
      return true;
    } catch (const converter::Error& refusal) {
      if (!add_bounds(refusal.what(), options.inputs)) break;
    } catch (const std::exception& error) {
      // runtime/files refuses with this very type. Its subclasses come from libraries.
      if (typeid(error) != typeid(std::runtime_error)) fault(typeid(error).name(), error.what());
      break;
    }
  }
  return false;
}

}  // namespace rt::fuzz
