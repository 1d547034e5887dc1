// No files, heap or threads: the app brings the model's bytes and the session's memory.
#include "runtime/platform/platform.h"

#include "runtime/core/base/error.h"

namespace rt::platform {

Result<std::span<const std::byte>> map_file(const char* path) {
  return error(Code::Unsupported, "cannot open {}: this build has no files; use Model::view()",
               {path});
}

void unmap_file(std::span<const std::byte> /*bytes*/) {}

void* allocate(size_t /*bytes*/) { return nullptr; }

void release(void* /*memory*/) {}

void run_on_threads(size_t /*most*/, void (*job)(void*, size_t), void* shared) { job(shared, 0); }

size_t thread_pool_bytes(size_t /*threads*/) { return 0; }

Result<ThreadPool*> start_thread_pool(void* /*memory*/, size_t /*threads*/) {
  return error(Code::Unsupported, "this build has no threads; use one, or bring a ThreadPool");
}

void stop_thread_pool(ThreadPool* /*pool*/) {}

}  // namespace rt::platform
