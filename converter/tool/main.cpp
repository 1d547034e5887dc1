#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "converter/convert.h"
#include "converter/error.h"
#include "converter/tool/flags.h"
#include "converter/writer/writer.h"
#include "rt/model.h"
#include "runtime/io/file.h"

namespace rt::converter {
namespace {

constexpr int kFailure = 1;
constexpr int kUsage = 2;

/// A terminal gets one line that counts up. A log gets a line for each quarter.
void print_progress(std::string_view task, size_t done, size_t total) {
  if (isatty(STDOUT_FILENO) != 0) {
    fmt::print("\r{}: {} of {}{}", task, done, total, done == total ? "\n" : "");
  } else if (4 * done / total != 4 * (done - 1) / total) {
    fmt::print("{}: {} of {}\n", task, done, total);
  }
  std::fflush(stdout);
}

std::string in_units(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return size >= 1e6 ? fmt::format("{:.1f} MB", size / 1e6) : fmt::format("{:.1f} kB", size / 1e3);
}

void print_summary(const std::filesystem::path& path, const Model& model) {
  double all = 0;
  double int8 = 0;
  for (size_t i = 0; i < model.operator_count(); ++i) {
    const OperatorInfo info = model.operator_info(i);
    all += static_cast<double>(info.multiply_adds);
    if (info.precision == "int8") int8 += static_cast<double>(info.multiply_adds);
  }
  fmt::print("Wrote {}\n  size: {}\n  arena: {}\n", path.string(), in_units(model.bytes().size()),
             in_units(model.arena_bytes()));
  if (all > 0) fmt::print("  multiply-adds in int8: {:.1f}%\n", 100 * int8 / all);
}

void execute(Command command) {
  std::error_code absent;
  if (std::filesystem::equivalent(command.model, command.output, absent)) {
    throw UsageError("the output would replace the model; give -o another name");
  }
  if (!command.tokenizer.empty()) {
    const std::vector<std::byte> text = io::read_file(command.tokenizer);
    command.options.metadata["tokenizer.json"] = {reinterpret_cast<const char*>(text.data()),
                                                  text.size()};
  }
  command.options.progress = print_progress;
  // A path that cannot be written is found out before the long work, not after it.
  { const io::OutputFile trial(command.output); }

  const auto [graph, outcome] = convert(command.model, command.options, command.images);
  const ModelFile model(*graph);
  io::OutputFile file(command.output);
  model.write(file);
  file.commit();
  print_summary(command.output, unwrap(Model::view(model.outline())));
}

int report(const char* message, int code) {
  std::fprintf(stderr, "convert: %s\n", message);
  return code;
}

}  // namespace
}  // namespace rt::converter

int main(int argc, char** argv) {
  namespace converter = rt::converter;
  // A limit on file size then fails a write, which cleans up, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (auto command = converter::parse_flags(argc, argv)) converter::execute(std::move(*command));
    return 0;
  } catch (const converter::UsageError& error) {
    return converter::report(error.what(), converter::kUsage);
  } catch (const std::bad_alloc&) {
    return converter::report("out of memory; narrow the dimensions with --dim",
                             converter::kFailure);
  } catch (const std::exception& error) {
    return converter::report(error.what(), converter::kFailure);
  }
}
