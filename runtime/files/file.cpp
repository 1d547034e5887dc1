#include "runtime/files/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>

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
    case ENOSPC:
    case EDQUOT:
    case EFBIG: return "free some space, or use another disk";
    default: return "check the path and the disk";
  }
}

std::runtime_error file_error(const char* verb, const fs::path& path, int error) {
  return std::runtime_error(std::string("cannot ") + verb + " '" + path.string() +
                            "': " + std::strerror(error) + "; " + remedy(error));
}

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

std::vector<std::byte> read_file(const fs::path& path) {
  const std::unique_ptr<std::FILE, Close> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw file_error("read", path, errno);

  std::error_code no_size;
  const auto expected = fs::file_size(path, no_size);
  // One spare byte lets the first read see the end.
  std::vector<std::byte> bytes(no_size ? 4096 : static_cast<size_t>(expected) + 1);
  size_t size = 0;
  while (true) {
    size += std::fread(bytes.data() + size, 1, bytes.size() - size, file.get());
    if (size < bytes.size()) break;
    bytes.resize(2 * size);
  }
  if (std::ferror(file.get()) != 0) throw file_error("read", path, errno);
  bytes.resize(size);
  return bytes;
}

std::string peek(const fs::path& path, size_t count) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return {};
  const std::unique_ptr<std::FILE, Close> file(std::fopen(path.c_str(), "rbe"));
  std::string start(count, '\0');
  start.resize(file ? std::fread(start.data(), 1, count, file.get()) : 0);
  return start;
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  struct stat old {};
  const bool exists = ::stat(path_.c_str(), &old) == 0;
  // Otherwise only the renaming would find this out.
  if (!exists && errno == ENAMETOOLONG) fail();
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail();
    return;
  }
  if (exists && fs::is_symlink(path_)) path_ = fs::canonical(path_);

  // Unlike mkstemp(), this gives the file the permissions that the user's umask asks for.
  std::random_device random;
  const std::string name = ".rt-" + std::to_string(uint64_t{random()} << 32 | random()) + ".tmp";
  const fs::path temporary = path_.parent_path() / name;
  descriptor_ = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail();
  temporary_ = temporary;
  // Some file systems have no permissions, so this may fail.
  if (exists) ::fchmod(descriptor_, old.st_mode & 0777);
}

OutputFile::~OutputFile() { discard(); }

void OutputFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes = bytes.subspan(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      fail();
    }
  }
}

void OutputFile::overwrite_start(std::span<const std::byte> bytes) {
  if (::lseek(descriptor_, 0, SEEK_SET) != 0) fail();
  write(bytes);
}

void OutputFile::finish() {
  if (failed_) throw file_error("write", path_, EIO);
  if (descriptor_ < 0) return;
  if (can_overwrite() && ::fsync(descriptor_) != 0 && errno != EINVAL) fail();
  if (::close(std::exchange(descriptor_, -1)) != 0) fail();
}

void OutputFile::commit() {
  finish();
  if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::discard() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
  temporary_.clear();
}

void OutputFile::fail() {
  const int error = errno;
  failed_ = true;
  discard();
  throw file_error("write", path_, error);
}

}  // namespace rt::io
