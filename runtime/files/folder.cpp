#include "runtime/files/folder.h"

#include <algorithm>
#include <cerrno>

#include "runtime/platform/files.h"

namespace rt::io {

namespace fs = std::filesystem;

std::vector<fs::path> list_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (std::vector<fs::path> unread = {folder}; !unread.empty();) {
    const fs::path next = std::move(unread.back());
    unread.pop_back();
    const auto entries = platform::list_folder(next);
    if (!entries) {
      const std::error_code error(errno, std::generic_category());
      throw fs::filesystem_error("cannot list the folder", next, error);
    }
    for (const platform::FolderEntry& entry : *entries) {
      if (entry.path.filename().native().starts_with('.')) continue;
      (entry.is_folder ? unread : files).push_back(entry.path);
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace rt::io
