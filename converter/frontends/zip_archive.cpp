#include "converter/frontends/zip_archive.h"

#include <zip.h>

#include "converter/error.h"
#include "converter/frontends/file_start.h"

namespace rt::converter {
namespace {

/// The most that Deflate can make of one byte.
constexpr uint64_t kLargestRatio = 1032;

[[noreturn]] void refuse_damaged(const std::string& label, std::string_view cause) {
  fail("{} is cut off or damaged ({}); download or make the file again", label, cause);
}

}  // namespace

void ZipArchive::Entry::read(std::span<std::byte> bytes) {
  const auto next = [&](std::span<std::byte> room) {
    const zip_int64_t count = zip_fread(file_.get(), room.data(), room.size());
    if (count < 0) refuse_damaged(label_, zip_file_strerror(file_.get()));
    position_ += static_cast<uint64_t>(count);
    return static_cast<size_t>(count);
  };
  while (!bytes.empty()) {
    const size_t count = next(bytes);
    if (count == 0) refuse_damaged(label_, "it ends too early");
    bytes = bytes.subspan(count);
  }
  // The library compares the checksum only when it is asked for more than there is.
  if (std::byte spare{}; position_ == size_ && next({&spare, 1}) > 0) {
    refuse_damaged(label_, "it is longer than it says");
  }
}

ZipArchive::ZipArchive(const std::filesystem::path& path)
    : path_(path.string()), archive_(nullptr, zip_discard) {
  int code = 0;
  archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
  if (archive_) {
    bytes_ = std::filesystem::file_size(path);
    return;
  }
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  // The list of entries comes last, so it is what a download that broke off lacks.
  if (read_start(path).starts_with("PK")) {
    refuse_damaged(path_, "its list of entries is unreadable");
  }
  fail("cannot open '{}': {}; check the path, and that the file is whole", path_, cause);
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    if (const char* name = zip_get_name(archive_.get(), i, 0)) names.emplace_back(name);
  }
  return names;
}

ZipArchive::Entry ZipArchive::open(const std::string& name) const {
  Entry entry;
  entry.label_ = fmt::format("'{}' in '{}'", name, path_);
  zip_stat_t stat;
  if (zip_stat(archive_.get(), name.c_str(), 0, &stat) == 0) {
    entry.size_ = stat.size;
    entry.file_ = {zip_fopen(archive_.get(), name.c_str(), 0), zip_fclose};
  }
  if (!entry.file_) {
    fail("cannot read {}: {}; download or make the file again", entry.label_,
         zip_strerror(archive_.get()));
  }
  const uint64_t ratio = stat.comp_method == ZIP_CM_STORE ? 1 : kLargestRatio;
  if (stat.comp_size > bytes_ || stat.size > stat.comp_size * ratio) {
    refuse_damaged(entry.label_,
                   fmt::format("it claims {} bytes, which the file cannot hold", stat.size));
  }
  return entry;
}

}  // namespace rt::converter
