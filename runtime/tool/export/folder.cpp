#include "runtime/tool/export/folder.h"

#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace rt::tool {
namespace {

namespace fs = std::filesystem;

fs::path make_hidden_folder(const fs::path& parent) {
  for (int number = 0;; ++number) {
    fs::path path = parent / (".rt-export-" + std::to_string(number));
    if (fs::create_directory(path)) return path;
  }
}

void write_files(const Folder& folder, const fs::path& root) {
  for (const auto& [name, text] : folder) {
    fs::create_directories((root / name).parent_path());
    std::ofstream file(root / name, std::ios::binary);
    file << text;
    file.close();
    if (file.fail()) throw std::system_error(errno, std::generic_category());
  }
}

}  // namespace

void write_folder(const Folder& folder, const fs::path& path) {
  // What a failure must remove.
  std::vector<fs::path> made;
  try {
    fs::path target = fs::weakly_canonical(fs::absolute(path));
    if (!target.has_filename()) target = target.parent_path();
    const bool exists = fs::exists(fs::symlink_status(target));
    if (exists && !(fs::is_directory(target) && fs::is_empty(target))) {
      std::string cause = path.string() + " exists and is not an empty folder";
      // What it holds may be hidden, as are the remains of an export that was killed.
      if (fs::is_directory(target)) {
        cause += ": it holds " + fs::directory_iterator(target)->path().filename().string();
      }
      throw std::runtime_error(cause + "; remove it, or name another");
    }
    fs::create_directories(target.parent_path());
    const fs::path staged =
        made.emplace_back(make_hidden_folder(exists ? target : target.parent_path()));
    write_files(folder, staged);
    if (!exists) return fs::rename(staged, target);

    // The user's folder stays, since it may be a mount point, or where a shell stands.
    for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(staged), {})) {
      fs::rename(entry, target / entry.filename());
      made.push_back(target / entry.filename());
    }
    fs::remove(staged);
  } catch (const std::system_error& error) {
    std::error_code ignored;
    for (const fs::path& part : made) fs::remove_all(part, ignored);
    throw std::runtime_error("cannot write " + path.string() + ": " + error.code().message() +
                             "; name a folder that can be written, on a disk with room");
  }
}

}  // namespace rt::tool
