#include "runtime/io/download.h"

#include <stdexcept>
#include <string>

#include "runtime/base/stand_in.h"
#include "runtime/io/file.h"

namespace rt::io {

void refuse_stand_in(std::string_view start, std::string_view name) {
  if (const char* what = describe_stand_in(start)) {
    throw std::runtime_error("'" + std::string(name) + "' is " + what);
  }
}

void refuse_stand_in(const std::filesystem::path& path) {
  refuse_stand_in(peek(path, kStandInBytes), path.string());
}

}  // namespace rt::io
