#include "converter/frontends/zip_archive.h"

#include <zip.h>

#include "converter/error.h"

namespace rt::converter {

void ZipArchive::Entry::read(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const zip_int64_t count = zip_fread(file_.get(), bytes.data(), bytes.size());
    if (count <= 0) fail("{} is cut off or damaged; make or fetch the file again", label_);
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
}

ZipArchive::ZipArchive(const std::filesystem::path& path)
    : path_(path.string()), archive_(nullptr, zip_discard) {
  int code = 0;
  archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
  if (archive_) return;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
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
  if (!entry.file_) fail("cannot read {}: {}", entry.label_, zip_strerror(archive_.get()));
  return entry;
}

}  // namespace rt::converter
