#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "converter/convert.h"
#include "converter/error.h"
#include "converter/labels/labels.h"
#include "converter/program_name.h"
#include "converter/report/page.h"
#include "converter/report/summary.h"
#include "converter/samples/sound_samples.h"
#include "converter/text/metadata.h"
#include "converter/tool/flags.h"
#include "converter/writer/writer.h"
#include "rt/model.h"
#include "runtime/files/file.h"
#include "runtime/files/printable.h"

namespace rt::converter {
namespace {

namespace fs = std::filesystem;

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

/// Also where the file does not exist yet.
bool same_file(const fs::path& a, const fs::path& b) {
  if (a.empty() || b.empty()) return false;
  std::error_code error;
  if (fs::equivalent(a, b, error)) return true;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(a), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(b), error);
}

/// Whether writing the target would replace a file, or what is probably a part of a folder.
bool replaces(const fs::path& target, const fs::path& source) {
  if (same_file(target, source)) return true;
  std::error_code error;
  if (target.extension() == ".rtm" || target.extension() == ".html" ||
      !fs::is_regular_file(target, error)) {
    return false;
  }
  return same_file(fs::absolute(target).parent_path(), source);
}

void spare(const Command& command, const fs::path& source, std::string_view role) {
  if (replaces(command.output, source)) {
    throw UsageError(fmt::format("the output would replace the {}; give -o another name", role));
  }
  if (replaces(command.report, source)) {
    throw UsageError(
        fmt::format("the report would replace the {}; give --report another name", role));
  }
}

/// A path that must not or cannot be written is found out before the long work, not after it.
void check_targets(const Command& command) {
  spare(command, command.model, "model");
  spare(command, command.options.quantize.calibration, "calibration data");
  spare(command, command.tokenizer, "tokenizer");
  spare(command, command.labels, "labels");
  for (const auto& [input, value] : command.options.inputs.fixed) {
    spare(command, value, "value of --fix");
  }
  if (same_file(command.report, command.output)) {
    throw UsageError("the report would replace the output; give --report another name");
  }
  const io::OutputFile trial(command.output);
  if (!command.report.empty()) const io::OutputFile report_trial(command.report);
}

/// The name of the model's file or folder.
std::string title_of(const fs::path& model) {
  const fs::path path = fs::absolute(model).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

void execute(Command command) {
  check_targets(command);
  if (!command.tokenizer.empty()) {
    command.options.metadata[kTokenizerKey] = read_tokenizer(command.tokenizer);
  }
  if (!command.task.ignore_metadata) {
    add_sound_metadata(command.model, command.options.quantize.calibration,
                       command.options.metadata);
  }
  if (!command.labels.empty()) command.task.labels = read_labels(command.labels);
  command.options.progress = print_progress;

  const Conversion conversion =
      convert(command.model, command.options, command.images, command.task);
  for (const fs::path& file : conversion.files) spare(command, file, "model's weights");
  const ModelFile model(conversion.graphs());
  const Model outline = unwrap(Model::view(model.outline(), {.check_hash = false}));
  io::OutputFile file(command.output);
  model.write(file);
  // Neither file gets its name until both are whole.
  file.finish();
  if (!command.report.empty()) {
    const std::string page = report::page(title_of(command.model), conversion, outline);
    io::OutputFile page_file(command.report);
    page_file.write(std::as_bytes(std::span(page)));
    page_file.commit();
  }
  file.commit();

  fmt::print("Wrote {}\n{}", io::printable(command.output.string()),
             report::summary(outline, conversion));
  if (!command.report.empty()) fmt::print("  report: {}\n", io::printable(command.report.string()));
}

int refuse(const char* message, int code) {
  std::fprintf(stderr, "%s: %s\n", program_name().c_str(), io::printable_lines(message).c_str());
  return code;
}

}  // namespace
}  // namespace rt::converter

int main(int argc, char** argv) {
  namespace converter = rt::converter;
  // A limit on file size then fails a write, which cleans up, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (argc > 0) {
      converter::program_name() =
          rt::io::printable(std::filesystem::path(argv[0]).filename().string());
    }
    if (auto command = converter::parse_flags(argc, argv)) converter::execute(std::move(*command));
    return 0;
  } catch (const converter::UsageError& error) {
    return converter::refuse(error.what(), converter::kUsage);
  } catch (const std::bad_alloc&) {
    return converter::refuse("out of memory; narrow the dimensions with --dim",
                             converter::kFailure);
  } catch (const std::exception& error) {
    return converter::refuse(error.what(), converter::kFailure);
  }
}
