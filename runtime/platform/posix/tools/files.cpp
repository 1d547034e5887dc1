#include "runtime/platform/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace rt::platform {
namespace {

namespace fs = std::filesystem;

bool succeeded(const std::error_code& error) {
  if (error) errno = error.value();
  return !error;
}

}  // namespace

std::optional<FileInfo> examine(const fs::path& path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) return std::nullopt;
  using Kind = FileInfo::Kind;
  if (!S_ISREG(info.st_mode))
    return FileInfo{S_ISDIR(info.st_mode) ? Kind::Folder : Kind::Other, 0};
  return FileInfo{Kind::File, static_cast<uint64_t>(info.st_size)};
}

bool is_link(const fs::path& path) {
  std::error_code ignored;
  return fs::is_symlink(path, ignored);
}

std::optional<fs::path> real_path(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::absolute(path, error);
  if (!error) real = fs::weakly_canonical(real, error);
  if (!succeeded(error)) return std::nullopt;
  return real;
}

std::optional<std::vector<FolderEntry>> list_folder(const fs::path& folder) {
  std::vector<FolderEntry> entries;
  std::error_code error, ignored;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back({entry->path(), fs::is_directory(entry->symlink_status(ignored))});
  }
  if (!succeeded(error)) return std::nullopt;
  return entries;
}

bool make_folders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return succeeded(error);
}

std::FILE* open_to_read(const fs::path& path) { return std::fopen(path.c_str(), "rbe"); }

int open_device(const fs::path& path) { return open(path.c_str(), O_WRONLY | O_CLOEXEC); }

int create_replacement(const fs::path& path, const fs::path& target) {
  // Unlike mkstemp(), this gives the file the permissions that the user's umask asks for.
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (struct stat old = {}; descriptor >= 0 && stat(target.c_str(), &old) == 0) {
    // Some file systems have no permissions, so this may fail.
    fchmod(descriptor, old.st_mode & 0777);
  }
  return descriptor;
}

bool write_all(int descriptor, std::span<const std::byte> bytes) {
  // macOS refuses to write more than INT_MAX bytes at once.
  constexpr size_t kMostBytes = 1 << 30;
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), std::min(bytes.size(), kMostBytes));
    if (written >= 0) {
      bytes = bytes.subspan(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool seek_to_start(int descriptor) { return lseek(descriptor, 0, SEEK_SET) == 0; }

bool flush_to_disk(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL; }

bool close_file(int descriptor) { return close(descriptor) == 0; }

bool replace_file(const fs::path& path, const fs::path& target) {
  return std::rename(path.c_str(), target.c_str()) == 0;
}

void remove_file(const fs::path& path) { unlink(path.c_str()); }

}  // namespace rt::platform
