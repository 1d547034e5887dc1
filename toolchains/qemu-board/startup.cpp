// Takes the board from reset to main(), and gives it write() and _exit() through semihosting.
#include <unistd.h>

#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string_view>

using Handler = void (*)();

extern "C" {
// From memory.ld.
extern char data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
extern const Handler constructors_start[], constructors_end[];

// C++ does not let a program call main() by that name.
int program(int count, char** arguments) __asm__("main");
[[noreturn]] void reset();

/// Static objects name this when they register a destructor.
void* __dso_handle = nullptr;  // NOLINT(bugprone-reserved-identifier)
}

namespace {

enum class Request { Open = 0x01, Write = 0x05, Exit = 0x20 };

/// Asks the debugger or the emulator.
uintptr_t ask_host(Request request, uintptr_t a, uintptr_t b, uintptr_t c = 0) {
  const uintptr_t arguments[] = {a, b, c};
  register auto r0 __asm__("r0") = static_cast<uintptr_t>(request);
  register const uintptr_t* r1 __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

/// The host's handles of standard output and standard error.
uintptr_t console[2];

void open_console() {
  constexpr std::string_view kName = ":tt";
  constexpr uintptr_t kWrite = 4, kAppend = 8;
  const auto name = reinterpret_cast<uintptr_t>(kName.data());
  console[0] = ask_host(Request::Open, name, kWrite, kName.size());
  console[1] = ask_host(Request::Open, name, kAppend, kName.size());
}

/// The same bits enable Helium.
void enable_fpu() {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  constexpr uintptr_t kCoprocessorAccess = 0xE000ED88;
  auto* access = reinterpret_cast<volatile uint32_t*>(kCoprocessorAccess);
  *access = *access | 0xFU << 20;
  __asm__ volatile("dsb; isb" ::: "memory");
#endif
}

[[noreturn]] void fault() {
  constexpr std::string_view kMessage = "the processor faulted\n";
  write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(EXIT_FAILURE);
}

/// No interrupt is ever enabled, and every other fault becomes a hard fault.
struct Vectors {
  void* stack;
  Handler on_reset, on_nmi, on_hard_fault;
};
[[gnu::section(".vectors"), gnu::used]] constexpr Vectors kVectors{stack_top, reset, fault, fault};

}  // namespace

void reset() {
  enable_fpu();
  std::memcpy(data_start, data_image, data_end - data_start);
  std::memset(bss_start, 0, bss_end - bss_start);
  open_console();
  for (const Handler* call = constructors_start; call != +constructors_end; ++call) (*call)();
  char* no_arguments = nullptr;
  _exit(program(0, &no_arguments));
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int write(int descriptor, const void* data, size_t bytes) {
  const uintptr_t left = ask_host(Request::Write, console[descriptor == STDERR_FILENO ? 1 : 0],
                                  reinterpret_cast<uintptr_t>(data), bytes);
  return static_cast<int>(bytes - left);
}

void _exit(int status) {
  constexpr uintptr_t kApplicationExit = 0x20026;
  for (;;) ask_host(Request::Exit, kApplicationExit, status);
}

// The C library's versions of these two want a heap.
void abort() { _exit(EXIT_FAILURE); }

void __assert_func(const char* /*file*/, int /*line*/, const char* /*function*/, const char* test) {
  write(STDERR_FILENO, test, std::strlen(test));
  abort();
}
