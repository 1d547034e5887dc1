// The Windows API, and the conversions between its ways and ours.
#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

#include <string_view>

namespace rt::platform {

/// Lets others read, write, rename and delete an open file, as POSIX does.
inline constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// The errno that is nearest to GetLastError(). Its text is English, like the rest of a message.
int last_errno();

/// Closes a handle, and leaves GetLastError() as it was.
class Handle {
 public:
  /// Takes either of the two values by which Windows reports a failure.
  explicit Handle(HANDLE handle) : handle_(handle != INVALID_HANDLE_VALUE ? handle : nullptr) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  /// Null after a failure.
  HANDLE get() const { return handle_; }

 private:
  HANDLE handle_;
};

/// A UTF-8 path as Windows takes it at any length: in UTF-16, absolute, and behind \\?\.
class WidePath {
 public:
  explicit WidePath(const char* path);
  WidePath(const WidePath&) = delete;
  WidePath& operator=(const WidePath&) = delete;
  ~WidePath();

  /// If not, GetLastError() tells why.
  bool ok() const { return !text_.empty(); }
  const wchar_t* c_str() const { return text_.data(); }
  /// Such as NUL, or a named pipe.
  bool is_device() const;
  /// CreateFileW(), which fails too unless ok().
  HANDLE open(DWORD access, DWORD sharing, DWORD disposition, DWORD flags) const;

 private:
  wchar_t* memory_ = nullptr;
  std::wstring_view text_;
};

}  // namespace rt::platform
