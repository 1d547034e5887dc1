#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct zip;
struct zip_file;

namespace rt::converter {

/// Reads a zip file. Failures throw Error.
class ZipArchive {
 public:
  /// An entry that is being read from start to end. It must not outlive its archive.
  class Entry {
   public:
    /// No more than the file can inflate to.
    uint64_t size() const { return size_; }
    /// Fills `bytes` with what comes next. With the last byte, the checksum is checked.
    void read(std::span<std::byte> bytes);

   private:
    friend class ZipArchive;
    std::unique_ptr<zip_file, int (*)(zip_file*)> file_{nullptr, nullptr};
    std::string label_;
    uint64_t size_ = 0;
    uint64_t position_ = 0;
  };

  explicit ZipArchive(const std::filesystem::path& path);

  std::vector<std::string> names() const;
  Entry open(const std::string& name) const;

 private:
  std::string path_;
  uint64_t bytes_ = 0;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

}  // namespace rt::converter
