#include "converter/frontends/hub/files.h"

#include "converter/error.h"
#include "converter/frontends/file_start.h"
#include "runtime/io/text_file.h"

namespace rt::converter::hub {

namespace fs = std::filesystem;

bool is_listed(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

std::string read_file_start(const fs::path& path) {
  std::string start = read_start(path);
  if (start.empty()) fail("{} is a folder, not a file; download the model again", path.string());
  return start;
}

std::string read_text(const fs::path& path) {
  read_file_start(path);
  return io::read_text(path);
}

Json read_json(const fs::path& path) {
  return Json::parse(is_listed(path) ? read_text(path) : "null", path.string());
}

}  // namespace rt::converter::hub
