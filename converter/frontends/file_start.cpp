#include "converter/frontends/file_start.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "converter/error.h"

namespace rt::converter {
namespace {

namespace fs = std::filesystem;

/// Names what a download that went wrong leaves in place of a model.
void refuse_stand_in(const fs::path& path, std::string start) {
  if (start.starts_with("version https://git-lfs")) {
    fail("{} is a Git LFS pointer, not the model itself; run `git lfs pull` to fetch it",
         path.string());
  }
  start.erase(0, start.find_first_not_of(" \t\r\n\xEF\xBB\xBF"));
  std::ranges::transform(start, start.begin(), [](unsigned char c) { return std::tolower(c); });
  if (start.starts_with("<!doctype html") || start.starts_with("<html")) {
    fail("{} is an HTML page, not a model; download the raw file that the page links to",
         path.string());
  }
}

}  // namespace

std::string read_start(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) fail("cannot open {}: {}", path.string(), error.message());
  if (fs::is_directory(status)) return {};
  if (!fs::is_regular_file(status)) {
    fail("{} is not a regular file; save the model to one first", path.string());
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("cannot open {}: {}", path.string(), std::strerror(errno));
  std::string start(1024, '\0');
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  if (start.empty()) fail("{} is empty; download or export the model again", path.string());
  refuse_stand_in(path, start);
  return start;
}

}  // namespace rt::converter
