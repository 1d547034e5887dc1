#include "runtime/files/file.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <string>
#include <utility>

#include "runtime/files/path.h"
#include "runtime/platform/files.h"

namespace rt::io {
namespace {

namespace fs = std::filesystem;
using Kind = platform::FileInfo::Kind;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

std::vector<std::byte> read_file(const fs::path& path) {
  const std::unique_ptr<std::FILE, Close> file(platform::open_to_read(path));
  if (!file) throw file_error("read", path, errno);

  const auto info = platform::examine(path);
  const bool has_size = info && info->kind == Kind::File;
  // One spare byte lets the first read see the end.
  std::vector<std::byte> bytes(has_size ? static_cast<size_t>(info->bytes) + 1 : 4096);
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
  if (const auto info = platform::examine(path); !info || info->kind != Kind::File) return {};
  const std::unique_ptr<std::FILE, Close> file(platform::open_to_read(path));
  std::string start(count, '\0');
  start.resize(file ? std::fread(start.data(), 1, count, file.get()) : 0);
  return start;
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  const auto old = platform::examine(path_);
  // Otherwise only the renaming would find this out.
  if (!old && errno == ENAMETOOLONG) fail();
  if (old && old->kind != Kind::File) {
    descriptor_ = platform::open_device(path_);
    if (descriptor_ < 0) fail();
    return;
  }
  if (old && platform::is_link(path_)) path_ = real_path(path_);

  std::random_device random;
  const std::string name = ".rt-" + std::to_string(uint64_t{random()} << 32 | random()) + ".tmp";
  const fs::path temporary = path_.parent_path() / path_of(name);
  descriptor_ = platform::create_replacement(temporary, path_);
  if (descriptor_ < 0) fail();
  temporary_ = temporary;
}

OutputFile::~OutputFile() { discard(); }

void OutputFile::write(std::span<const std::byte> bytes) {
  if (!platform::write_all(descriptor_, bytes)) fail();
}

void OutputFile::overwrite_start(std::span<const std::byte> bytes) {
  if (!platform::seek_to_start(descriptor_)) fail();
  write(bytes);
}

void OutputFile::finish() {
  if (failed_) throw file_error("write", path_, EIO);
  if (descriptor_ < 0) return;
  if (can_overwrite() && !platform::flush_to_disk(descriptor_)) fail();
  if (!platform::close_file(std::exchange(descriptor_, -1))) fail();
}

void OutputFile::commit() {
  finish();
  if (!temporary_.empty() && !platform::replace_file(temporary_, path_)) fail();
  temporary_.clear();
}

void OutputFile::discard() {
  if (descriptor_ >= 0) platform::close_file(std::exchange(descriptor_, -1));
  if (!temporary_.empty()) platform::remove_file(temporary_);
  temporary_.clear();
}

void OutputFile::fail() {
  const int error = errno;
  failed_ = true;
  discard();
  throw file_error("write", path_, error);
}

}  // namespace rt::io
