// Whole files for the desktop tools. Failures throw std::runtime_error.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace rt::io {

/// Reads a file, or a pipe, to its end.
std::vector<std::byte> read_file(const std::filesystem::path& path);

/// Up to `count` first bytes of a regular file. Empty for one that cannot be read, and for a pipe,
/// which would lose them.
std::string peek(const std::filesystem::path& path, size_t count);

/// A file that appears whole or not at all. Bytes go to a temporary beside the target, which
/// commit() renames; until then the old file is untouched, and destruction removes the temporary.
/// A symbolic link is followed, and a device or a pipe is written directly.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  /// False for a device or a pipe.
  bool can_overwrite() const { return !temporary_.empty(); }
  /// Replaces the first bytes that were written. It must be the last write.
  void overwrite_start(std::span<const std::byte> bytes);
  /// Puts the bytes on the disk and ends the writing. To publish several files together, finish
  /// them all before committing any.
  void finish();
  /// Finishes the file and gives it its name.
  void commit();

 private:
  void discard();
  [[noreturn]] void fail();

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  bool failed_ = false;
};

}  // namespace rt::io
