#include "runtime/platform/windows/system.h"

#include <algorithm>
#include <cerrno>

#include "runtime/platform/platform.h"

namespace rt::platform {
namespace {

constexpr std::wstring_view kVerbatim = LR"(\\?\)", kVerbatimShare = LR"(\\?\UNC\)";
constexpr std::wstring_view kDevice = LR"(\\.\)", kShare = LR"(\\)";
/// With the zero at the end.
constexpr DWORD kLongestPath = 32768;

}  // namespace

int last_errno() {
  switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME: return ENOENT;
    case ERROR_DIRECTORY: return ENOTDIR;
    case ERROR_ACCESS_DENIED: return EACCES;
    case ERROR_WRITE_PROTECT: return EROFS;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
    case ERROR_PIPE_BUSY: return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return ENOSPC;
    case ERROR_FILE_TOO_LARGE: return EFBIG;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT: return ENOMEM;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER: return ENAMETOOLONG;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME: return EINVAL;
    case ERROR_NO_UNICODE_TRANSLATION: return EILSEQ;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA: return EPIPE;
    default: return EIO;
  }
}

Handle::~Handle() {
  const DWORD error = GetLastError();
  if (handle_ != nullptr) CloseHandle(handle_);
  SetLastError(error);
}

WidePath::WidePath(const char* path) {
  // The path as given, then room for a prefix, then the absolute path.
  memory_ = static_cast<wchar_t*>(
      allocate((2 * size_t{kLongestPath} + kVerbatimShare.size()) * sizeof(wchar_t)));
  if (memory_ == nullptr || *path == '\0') {
    SetLastError(memory_ == nullptr ? ERROR_OUTOFMEMORY : ERROR_PATH_NOT_FOUND);
    return;
  }
  if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, memory_, kLongestPath) == 0) {
    return;
  }
  // Behind the prefix, Windows no longer resolves '/', "." and "..", so this does it first.
  wchar_t* start = memory_ + kLongestPath + kVerbatimShare.size();
  const DWORD length = GetFullPathNameW(memory_, kLongestPath, start, nullptr);
  if (length >= kLongestPath) SetLastError(ERROR_FILENAME_EXCED_RANGE);
  if (length == 0 || length >= kLongestPath) return;

  const std::wstring_view full(start, length);
  if (!full.starts_with(kVerbatim) && !full.starts_with(kDevice)) {
    const bool shared = full.starts_with(kShare);
    const std::wstring_view prefix = shared ? kVerbatimShare : kVerbatim;
    start = std::copy_backward(prefix.begin(), prefix.end(), start + (shared ? kShare.size() : 0));
  }
  text_ = start;
}

WidePath::~WidePath() {
  const DWORD error = GetLastError();
  release(memory_);
  SetLastError(error);
}

bool WidePath::is_device() const {
  // \\.\C:\ leads to ordinary files.
  return text_.starts_with(kDevice) && text_.find(LR"(:\)") != kDevice.size() + 1;
}

HANDLE WidePath::open(DWORD access, DWORD sharing, DWORD disposition, DWORD flags) const {
  if (!ok()) return INVALID_HANDLE_VALUE;
  return CreateFileW(c_str(), access, sharing, nullptr, disposition, flags, nullptr);
}

}  // namespace rt::platform
