#include "converter/frontends/file_start.h"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "converter/error.h"
#include "runtime/files/download.h"

namespace rt::converter {

namespace fs = std::filesystem;

std::string read_start(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) fail("cannot open {}: {}", path.string(), error.message());
  if (fs::is_directory(status)) return {};
  if (!fs::is_regular_file(status)) {
    fail("{} is not a regular file; save it to one first", path.string());
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("cannot open {}: {}", path.string(), std::strerror(errno));
  std::string start(io::kSniffedBytes, '\0');
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  if (start.empty()) fail("{} is empty; download or export it again", path.string());
  if (const char* what = io::describe_failed_download(start)) fail("{} is {}", path.string(), what);
  return start;
}

}  // namespace rt::converter
