#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "runtime/platform/cannot_open.h"
#include "runtime/platform/platform.h"
#include "runtime/platform/windows/system.h"

namespace rt::platform {
namespace {

const char* last_reason() {
  const int failure = last_errno();
  if (failure == EILSEQ) return "its name is not UTF-8; convert it from the code page";
  return failure == EBUSY ? "another program has locked it" : std::strerror(failure);
}

}  // namespace

Result<std::span<const std::byte>> map_file(const char* path) {
  const WidePath wide(path);
  if (wide.is_device()) return cannot_open(path, "it is not a file");
  // The flag lets a folder be opened, and so be told from a file that may not be read.
  const Handle file(wide.open(GENERIC_READ, kShareAll, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
  BY_HANDLE_FILE_INFORMATION info = {};
  if (file.get() == nullptr || GetFileInformationByHandle(file.get(), &info) == 0) {
    return cannot_open(path, last_reason());
  }
  if ((info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    return cannot_open(path, "it is not a file");
  }
  const uint64_t size = uint64_t{info.nFileSizeHigh} << 32 | info.nFileSizeLow;
  if (size == 0) return cannot_open(path, "it is empty");
  if (size > SIZE_MAX) return cannot_open(path, "it is too large");

  // The view keeps the mapping and the file alive.
  const Handle mapping(CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
  if (mapping.get() == nullptr) return cannot_open(path, last_reason());
  const void* view = MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, static_cast<size_t>(size));
  if (view == nullptr) return cannot_open(path, last_reason());
  return std::span(static_cast<const std::byte*>(view), static_cast<size_t>(size));
}

void unmap_file(std::span<const std::byte> bytes) { UnmapViewOfFile(bytes.data()); }

void* allocate(size_t bytes) { return std::malloc(bytes); }

void release(void* memory) { std::free(memory); }

}  // namespace rt::platform
