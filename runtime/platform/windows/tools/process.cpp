#include "runtime/platform/process.h"

#include <fcntl.h>
#include <io.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <new>

#include "runtime/platform/windows/system.h"

// These need windows.h before them.
#include <psapi.h>
#include <shellapi.h>

namespace rt::platform {
namespace {

/// What the console had before. It outlives this process, and 0 is for no console.
UINT console_code_page = 0;
/// Windows handles Ctrl-C on a thread of its own. The lock keeps a handler from running on after
/// on_interrupt() has taken it away.
std::mutex interrupt_lock;
void (*interrupt_handler)(int) = nullptr;

void restore_console() {
  std::fflush(nullptr);
  if (console_code_page != 0) SetConsoleOutputCP(console_code_page);
}

BOOL WINAPI on_console_event(DWORD event) {
  const std::lock_guard lock(interrupt_lock);
  if (event == CTRL_C_EVENT && interrupt_handler != nullptr) {
    interrupt_handler(SIGINT);
    return TRUE;
  }
  if (console_code_page != 0) SetConsoleOutputCP(console_code_page);
  return FALSE;
}

/// Half of a surrogate pair becomes U+FFFD.
std::string to_utf8(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()),
                                  text.data(), static_cast<int>(text.size()), nullptr, nullptr));
  return text;
}

/// Only the wide call gives characters outside the console's code page.
std::optional<std::string> read_console_line() {
  std::wstring line;
  while (!line.ends_with(L'\n')) {
    std::array<wchar_t, 4096> part = {};
    DWORD count = 0;
    HANDLE console = GetStdHandle(STD_INPUT_HANDLE);
    ReadConsoleW(console, part.data(), static_cast<DWORD>(part.size()), &count, nullptr);
    if (count == 0) return std::nullopt;
    line.append(part.data(), count);
  }
  constexpr wchar_t kControlZ = 0x1A;
  if (line.starts_with(kControlZ)) return std::nullopt;
  line.pop_back();
  return to_utf8(line);
}

}  // namespace

std::vector<std::string> start_process(int /*argc*/, char** /*argv*/) {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  console_code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit(restore_console);
  SetConsoleCtrlHandler(on_console_event, TRUE);

  // The arguments of main() have lost every character outside the system's code page.
  int count = 0;
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  if (wide == nullptr) throw std::bad_alloc();
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(to_utf8(wide[i]));
  LocalFree(static_cast<void*>(wide));
  return arguments;
}

uint64_t physical_memory_bytes() {
  MEMORYSTATUSEX status = {.dwLength = sizeof(status)};
  return GlobalMemoryStatusEx(&status) != 0 ? status.ullTotalPhys : 0;
}

std::optional<int64_t> private_memory_bytes() {
  // Despite its name, the field counts the private memory that is committed.
  PROCESS_MEMORY_COUNTERS counters = {};
  if (GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof(counters)) == 0) {
    return std::nullopt;
  }
  return static_cast<int64_t>(counters.PagefileUsage);
}

bool input_is_terminal() {
  // isatty() would count NUL too.
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) != 0;
}

const char* end_of_input_keys() { return "Ctrl-Z with Enter"; }

std::optional<std::string> read_line() {
  if (input_is_terminal()) return read_console_line();
  std::string line;
  if (!std::getline(std::cin, line)) return std::nullopt;
  return line;
}

void on_interrupt(void (*handler)(int)) {
  const std::lock_guard lock(interrupt_lock);
  interrupt_handler = handler;
}

}  // namespace rt::platform
