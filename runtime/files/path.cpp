#include "runtime/files/path.h"

#include <cerrno>
#include <cstring>
#include <string>

#include "runtime/platform/files.h"

namespace rt::io {
namespace {

namespace fs = std::filesystem;

const char* remedy(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR: return "check the path, and that its folder exists";
    case EISDIR: return "name a file, not a folder";
    case EACCES:
    case EPERM:
    case EROFS: return "check the permissions, or use another path";
    case EBUSY: return "close the program that has it open, or use another path";
    case ENOSPC:
#ifdef EDQUOT
    case EDQUOT:
#endif
    case EFBIG: return "free some space, or use another disk";
    default: return "check the path and the disk";
  }
}

}  // namespace

fs::path path_of(std::string_view text) { return std::u8string(text.begin(), text.end()); }

bool exists(const fs::path& path) { return platform::examine(path).has_value(); }

bool is_folder(const fs::path& path) {
  const auto info = platform::examine(path);
  return info && info->kind == platform::FileInfo::Kind::Folder;
}

fs::path real_path(const fs::path& path) {
  const std::optional<fs::path> real = platform::real_path(path);
  if (!real) throw file_error("find", path, errno);
  return *real;
}

std::runtime_error file_error(const char* verb, const fs::path& path, int error) {
  const char* reason = error == EBUSY ? "It is in use" : std::strerror(error);
  return std::runtime_error(std::string("cannot ") + verb + " '" + path.string() + "': " + reason +
                            "; " + remedy(error));
}

}  // namespace rt::io
