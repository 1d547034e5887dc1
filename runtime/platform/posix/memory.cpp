#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "runtime/platform/cannot_open.h"
#include "runtime/platform/platform.h"

namespace rt::platform {
namespace {

Result<std::span<const std::byte>> map_descriptor(int descriptor, const char* path) {
  struct stat info = {};
  if (fstat(descriptor, &info) != 0) return cannot_open(path, std::strerror(errno));
  if (!S_ISREG(info.st_mode)) return cannot_open(path, "it is not a file");
  if (info.st_size == 0) return cannot_open(path, "it is empty");
  if (static_cast<uint64_t>(info.st_size) > SIZE_MAX) return cannot_open(path, "it is too large");
  const auto size = static_cast<size_t>(info.st_size);
  void* mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (mapping == MAP_FAILED) return cannot_open(path, std::strerror(errno));
  return std::span(static_cast<const std::byte*>(mapping), size);
}

}  // namespace

Result<std::span<const std::byte>> map_file(const char* path) {
  // Without O_NONBLOCK, a named pipe would hang here before it could be refused.
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return cannot_open(path, std::strerror(errno));
  const Result<std::span<const std::byte>> bytes = map_descriptor(descriptor, path);
  close(descriptor);
  return bytes;
}

void unmap_file(std::span<const std::byte> bytes) {
  munmap(const_cast<std::byte*>(bytes.data()), bytes.size());
}

void* allocate(size_t bytes) { return std::malloc(bytes); }

void release(void* memory) { std::free(memory); }

}  // namespace rt::platform
