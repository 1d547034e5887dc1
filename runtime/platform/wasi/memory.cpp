// WebAssembly cannot map a file, so it is read into the heap.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "runtime/platform/cannot_open.h"
#include "runtime/platform/platform.h"

namespace rt::platform {
namespace {

constexpr size_t kAlignment = 64;

Result<std::span<const std::byte>> read_whole(int descriptor, size_t size, const char* path) {
  void* memory = nullptr;
  if (posix_memalign(&memory, kAlignment, size) != 0) return cannot_open(path, "it is too large");
  auto* bytes = static_cast<std::byte*>(memory);
  for (size_t done = 0; done < size;) {
    const ssize_t count = read(descriptor, bytes + done, size - done);
    if (count <= 0) {
      const char* reason = count < 0 ? std::strerror(errno) : "it changed while it was read";
      std::free(memory);
      return cannot_open(path, reason);
    }
    done += static_cast<size_t>(count);
  }
  return std::span<const std::byte>(bytes, size);
}

}  // namespace

Result<std::span<const std::byte>> map_file(const char* path) {
  // This comes first, since opening a named pipe would hang.
  struct stat info = {};
  if (stat(path, &info) != 0) {
    const bool outside = errno == ENOTCAPABLE;
    return cannot_open(path, outside ? "the host has not opened its folder for this program"
                                     : std::strerror(errno));
  }
  if (!S_ISREG(info.st_mode)) return cannot_open(path, "it is not a file");
  if (info.st_size == 0) return cannot_open(path, "it is empty");
  if (info.st_size > PTRDIFF_MAX) return cannot_open(path, "it is too large");
  const int descriptor = open(path, O_RDONLY);
  if (descriptor < 0) return cannot_open(path, std::strerror(errno));
  const auto bytes = read_whole(descriptor, static_cast<size_t>(info.st_size), path);
  close(descriptor);
  return bytes;
}

void unmap_file(std::span<const std::byte> bytes) {
  std::free(const_cast<std::byte*>(bytes.data()));
}

void* allocate(size_t bytes) { return std::malloc(bytes); }

void release(void* memory) { std::free(memory); }

}  // namespace rt::platform
