// Debian's libc++ for WASI was compiled without exceptions, so it aborts where the standard says
// that it throws. These replacements, for which it provides, throw instead.
#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <string_view>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

void* operator new(size_t bytes) {
  if (void* memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}

void* operator new(size_t bytes, std::align_val_t alignment) {
  const size_t boundary = std::max(static_cast<size_t>(alignment), sizeof(void*));
  void* memory = nullptr;
  if (posix_memalign(&memory, boundary, std::max<size_t>(bytes, 1)) == 0) return memory;
  throw std::bad_alloc();
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// The library's header declares std::__libcpp_verbose_abort() as noexcept, hence the other name.
[[noreturn]] void throw_instead(const char* format,
                                ...) asm("_ZNSt3__222__libcpp_verbose_abortEPKcz");

/// The message begins with the name of the exception that was due.
void throw_instead(const char* format, ...) {
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof(message), format, arguments);
  va_end(arguments);

  const std::string_view due = message;
  if (due.starts_with("bad_alloc") || due.starts_with("bad_array")) throw std::bad_alloc();
  if (due.starts_with("invalid_argument")) throw std::invalid_argument(message);
  if (due.starts_with("length_error")) throw std::length_error(message);
  if (due.starts_with("out_of_range")) throw std::out_of_range(message);
  throw std::runtime_error(message);
}
