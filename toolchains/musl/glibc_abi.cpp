// What code that was compiled for glibc needs, and musl lacks or does differently. Like that code,
// this file sees glibc's headers.
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <clocale>
#include <csetjmp>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

void require(bool condition, const char* failure = "buffer overflow detected") {
  if (condition) return;
  std::fprintf(stderr, "%s\n", failure);
  std::abort();
}

/// The table behind tolower() or toupper(), which any char or unsigned char may index.
struct CaseTable {
  constexpr CaseTable(char from, char to) {
    for (int code = -128; code < 256; ++code) {
      const int byte = code < EOF ? code + 256 : code;
      entries[code + 128] = byte >= from && byte < from + 26 ? byte - from + to : byte;
    }
  }
  int32_t entries[384] = {};
};
constexpr CaseTable kToLower('A', 'a');
constexpr CaseTable kToUpper('a', 'A');

/// That of a thread_local object. Each thread has a list of them, the latest first.
struct Destructor {
  void (*destroy)(void*);
  void* object;
  Destructor* next;
};
thread_local Destructor* destructors = nullptr;

void run_destructors() {
  while (Destructor* first = destructors) {
    destructors = first->next;
    first->destroy(first->object);
    std::free(first);
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

long __real_sysconf(int name);

/// glibc's SIGSTKSZ and MINSIGSTKSZ are calls with names that musl does not know.
long __wrap_sysconf(int name) {
  if (name != _SC_SIGSTKSZ && name != _SC_MINSIGSTKSZ) return __real_sysconf(name);
  // Older kernels give no size for a signal's frame, and need at most this.
  const auto frame = static_cast<long>(getauxval(AT_MINSIGSTKSZ));
  const long least = frame > 5120 ? frame : 5120;
  return name == _SC_SIGSTKSZ ? 4 * least : least;
}

// musl has these too, but its tables turn every byte beyond ASCII into zero.

const int32_t** __ctype_tolower_loc() noexcept {
  static const int32_t* table = kToLower.entries + 128;
  return &table;
}

const int32_t** __ctype_toupper_loc() noexcept {
  static const int32_t* table = kToUpper.entries + 128;
  return &table;
}

// The C++ library.

/// Zero is always safe: reference counts then change atomically.
char __libc_single_threaded = 0;

/// std::ctype<char> reads its three tables straight from glibc's structure for a locale, which is
/// longer than musl's. This one suits both, because musl takes its leading null pointers for "C".
/// There is no other locale.
locale_t __wrap___newlocale(int /*categories*/, const char* name, locale_t /*base*/) {
  static __locale_struct classic = {.__ctype_b = *__ctype_b_loc(),
                                    .__ctype_tolower = *__ctype_tolower_loc(),
                                    .__ctype_toupper = *__ctype_toupper_loc()};
  if (std::strcmp(name, "C") == 0 || std::strcmp(name, "POSIX") == 0) return &classic;
  errno = ENOENT;
  return nullptr;
}

locale_t __wrap___duplocale(locale_t locale) { return locale; }

void __wrap___freelocale(locale_t /*locale*/) {}

int __cxa_thread_atexit_impl(void (*destroy)(void*), void* object, void* /*module*/) {
  // A key's destructor runs when a thread returns, but not for the thread that calls exit().
  static const pthread_key_t key = [] {
    pthread_key_t created = 0;
    require(pthread_key_create(&created, [](void*) { run_destructors(); }) == 0 &&
                std::atexit(run_destructors) == 0,
            "out of memory");
    return created;
  }();
  auto* entry = static_cast<Destructor*>(std::malloc(sizeof(Destructor)));
  require(entry != nullptr, "out of memory");
  *entry = {destroy, object, destructors};
  destructors = entry;
  return pthread_setspecific(key, entry);
}

uint32_t arc4random() noexcept {
  uint32_t value = 0;
  require(getentropy(&value, sizeof(value)) == 0, "the system gives no random numbers");
  return value;
}

// ARMv7 has unwind tables of another kind, which libgcc finds by itself.
#if defined(__aarch64__)
extern char __GNU_EH_FRAME_HDR[];

/// libgcc asks for the unwind tables of an address, and reads nothing else of the answer.
int _dl_find_object(void* /*address*/, dl_find_object* result) noexcept {
  *result = {.dlfo_eh_frame = __GNU_EH_FRAME_HDR};
  return 0;
}
#endif

// Debian builds its libraries with _FORTIFY_SOURCE. `room` is the size of the destination.

void* __memcpy_chk(void* to, const void* from, size_t size, size_t room) {
  require(size <= room);
  return std::memcpy(to, from, size);
}

void* __memset_chk(void* to, int value, size_t size, size_t room) {
  require(size <= room);
  return std::memset(to, value, size);
}

char* __strcat_chk(char* to, const char* from, size_t room) {
  require(std::strlen(to) + std::strlen(from) < room);
  return std::strcat(to, from);
}

size_t __fread_chk(void* to, size_t room, size_t size, size_t count, FILE* file) {
  require(size == 0 || count <= room / size);
  return std::fread(to, size, count, file);
}

void __longjmp_chk(std::jmp_buf target, int value) { std::longjmp(target, value); }

int __vfprintf_chk(FILE* file, int /*level*/, const char* format, va_list arguments) {
  return std::vfprintf(file, format, arguments);
}

int __fprintf_chk(FILE* file, int /*level*/, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vfprintf(file, format, arguments);
  va_end(arguments);
  return length;
}

int __printf_chk(int /*level*/, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vfprintf(stdout, format, arguments);
  va_end(arguments);
  return length;
}

int __snprintf_chk(char* to, size_t size, int /*level*/, size_t room, const char* format, ...) {
  require(size <= room);
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vsnprintf(to, size, format, arguments);
  va_end(arguments);
  return length;
}

int __sprintf_chk(char* to, int /*level*/, size_t room, const char* format, ...) {
  // An unknown size comes as SIZE_MAX, and musl refuses any that an int cannot hold.
  const size_t size = room < INT32_MAX ? room : INT32_MAX;
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vsnprintf(to, size, format, arguments);
  va_end(arguments);
  require(length < 0 || static_cast<size_t>(length) < size);
  return length;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
