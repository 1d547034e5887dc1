#pragma once

#include <string>

#include "runtime/files/path.h"
#include "runtime/files/text_file.h"

namespace rt::tool {

/// Of a file that stands for an argument. It gives what "$(cat FILE)" gives for one that was saved
/// on Linux.
inline std::string read_one_text(const std::string& file) {
  std::string text = io::read_text(io::path_of(file));
  text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

}  // namespace rt::tool
