// `rt export`: a folder of plain sources for firmware. docs/microcontrollers.md is the manual.
#pragma once

#include <string>
#include <vector>

namespace rt::tool {

struct ExportOptions {
  std::vector<std::string> models;
  /// One for each model, or none.
  std::vector<std::string> names;
  std::string folder;
};

/// Throws std::runtime_error with a message for the user.
void export_sources(const ExportOptions& options);

}  // namespace rt::tool
