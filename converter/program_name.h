#pragma once

#include <string>

namespace rt::converter {

/// What messages call the tool. It is installed under another name than it is built, so main() sets
/// this to the one that it was run as.
inline std::string& program_name() {
  static std::string name = "convert";
  return name;
}

}  // namespace rt::converter
