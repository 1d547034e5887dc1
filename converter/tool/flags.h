#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>

#include "converter/images/options.h"
#include "converter/options.h"
#include "converter/tasks/options.h"

namespace rt::converter {

/// A command line that makes no sense, whatever the model.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Command {
  std::filesystem::path model, output, report, tokenizer, labels;
  Options options;
  ImageOptions images;
  TaskOptions task;
};

/// Gives nothing after printing the help, the version or the operators.
std::optional<Command> parse_flags(int argc, char** argv);

}  // namespace rt::converter
