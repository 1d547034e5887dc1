#include "runtime/platform/files.h"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "runtime/platform/windows/system.h"

namespace rt::platform {
namespace {

namespace fs = std::filesystem;
using Kind = FileInfo::Kind;

WidePath wide(const fs::path& path) { return WidePath(path.string().c_str()); }

/// Windows has no path for its standard input, so the usual one stands for it.
bool is_standard_input(const fs::path& path) { return path.native() == L"/dev/stdin"; }

bool succeeded(bool success) {
  if (!success) errno = last_errno();
  return success;
}

/// Enough to ask about a file or a folder.
Handle open_to_ask(const WidePath& path) {
  return Handle(path.open(0, kShareAll, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
}

bool has_attribute(const fs::path& path, DWORD attribute) {
  const WidePath name = wide(path);
  const DWORD all = name.ok() ? GetFileAttributesW(name.c_str()) : INVALID_FILE_ATTRIBUTES;
  return all != INVALID_FILE_ATTRIBUTES && (all & attribute) != 0;
}

/// Gives a descriptor that does not translate line ends, or -1.
int open_descriptor(const fs::path& path, DWORD access, DWORD disposition) {
  HANDLE file = wide(path).open(access, kShareAll, disposition, FILE_ATTRIBUTE_NORMAL);
  if (file == INVALID_HANDLE_VALUE) {
    const int failure = last_errno();
    errno = failure == EACCES && has_attribute(path, FILE_ATTRIBUTE_DIRECTORY) ? EISDIR : failure;
    return -1;
  }
  const int descriptor = _open_osfhandle(reinterpret_cast<intptr_t>(file), _O_BINARY);
  if (descriptor < 0) CloseHandle(file);
  return descriptor;
}

HANDLE handle_of(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

}  // namespace

std::optional<FileInfo> examine(const fs::path& path) {
  const WidePath name = wide(path);
  // Opening a named pipe would use up its connection.
  if (name.is_device() || is_standard_input(path)) return FileInfo{Kind::Other, 0};
  const Handle file = open_to_ask(name);
  BY_HANDLE_FILE_INFORMATION info = {};
  if (!succeeded(file.get() != nullptr && GetFileInformationByHandle(file.get(), &info) != 0)) {
    return std::nullopt;
  }
  if ((info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) return FileInfo{Kind::Folder, 0};
  return FileInfo{Kind::File, uint64_t{info.nFileSizeHigh} << 32 | info.nFileSizeLow};
}

bool is_link(const fs::path& path) { return has_attribute(path, FILE_ATTRIBUTE_REPARSE_POINT); }

std::optional<fs::path> real_path(const fs::path& path) {
  const WidePath name = wide(path);
  if (!succeeded(name.ok())) return std::nullopt;
  fs::path full = name.c_str();
  if (name.is_device()) return full;
  const Handle file = open_to_ask(name);
  if (file.get() == nullptr) {
    // No folder is above \\?\C: or \\?\UNC.
    const fs::path above = full.parent_path();
    const bool has_folder = full.has_filename() && above.native().size() > 7;
    const auto folder = has_folder ? real_path(above) : std::nullopt;
    return folder ? *folder / full.filename() : full;
  }
  std::wstring real(GetFinalPathNameByHandleW(file.get(), nullptr, 0, 0), L'\0');
  const auto room = static_cast<DWORD>(real.size());
  const DWORD length = GetFinalPathNameByHandleW(file.get(), real.data(), room, 0);
  // Some drives, such as RAM disks, cannot tell.
  return length != 0 && length < room ? fs::path(real.c_str()) : full;
}

std::optional<std::vector<FolderEntry>> list_folder(const fs::path& folder) {
  const WidePath pattern = wide(folder / L"*");
  WIN32_FIND_DATAW found = {};
  HANDLE search = pattern.ok() ? FindFirstFileW(pattern.c_str(), &found) : INVALID_HANDLE_VALUE;
  std::vector<FolderEntry> entries;
  if (search == INVALID_HANDLE_VALUE) {
    // The root of an empty drive has not even "." and "..".
    if (!succeeded(GetLastError() == ERROR_FILE_NOT_FOUND)) return std::nullopt;
    return entries;
  }
  do {
    const std::wstring_view name = found.cFileName;
    const DWORD attributes = found.dwFileAttributes;
    if (name == L"." || name == L".." || (attributes & FILE_ATTRIBUTE_HIDDEN) != 0) continue;
    // A folder that is kept in the cloud is a reparse point too, but no link.
    const bool link = (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
                      IsReparseTagNameSurrogate(found.dwReserved0) != 0;
    entries.push_back({folder / name, (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 && !link});
  } while (FindNextFileW(search, &found) != 0);
  const bool whole = succeeded(GetLastError() == ERROR_NO_MORE_FILES);
  FindClose(search);
  if (!whole) return std::nullopt;
  return entries;
}

bool make_folders(const fs::path& folder) {
  const WidePath name = wide(folder);
  if (!succeeded(name.ok())) return false;
  const auto make = [&] {
    if (succeeded(CreateDirectoryW(name.c_str(), nullptr) != 0)) return true;
    const int failure = errno;
    if (has_attribute(folder, FILE_ATTRIBUTE_DIRECTORY)) return true;
    errno = failure;
    return false;
  };
  if (make()) return true;
  const fs::path above = folder.parent_path();
  return errno == ENOENT && above != folder && make_folders(above) && make();
}

std::FILE* open_to_read(const fs::path& path) {
  const int descriptor = is_standard_input(path)
                             ? _dup(_fileno(stdin))
                             : open_descriptor(path, GENERIC_READ, OPEN_EXISTING);
  if (descriptor < 0) return nullptr;
  std::FILE* file = _fdopen(descriptor, "rb");
  if (file == nullptr) _close(descriptor);
  return file;
}

int open_device(const fs::path& path) {
  return open_descriptor(path, GENERIC_WRITE, OPEN_EXISTING);
}

int create_replacement(const fs::path& path, const fs::path& target) {
  // Windows replaces no file that is read-only or open, and takes no name with a character such as
  // '?'. Finding that out only at the renaming could leave some of a run's outputs replaced.
  if (has_attribute(target, FILE_ATTRIBUTE_READONLY)) {
    errno = EACCES;
    return -1;
  }
  if (!succeeded(Handle(wide(target).open(DELETE, 0, OPEN_EXISTING, 0)).get() != nullptr) &&
      errno != ENOENT) {
    return -1;
  }
  return open_descriptor(path, GENERIC_WRITE, CREATE_NEW);
}

bool write_all(int descriptor, std::span<const std::byte> bytes) {
  // A network drive refuses much larger writes.
  constexpr size_t kMostBytes = 1 << 24;
  while (!bytes.empty()) {
    const auto wanted = static_cast<DWORD>(std::min(bytes.size(), kMostBytes));
    DWORD written = 0;
    if (!succeeded(WriteFile(handle_of(descriptor), bytes.data(), wanted, &written, nullptr) !=
                   0)) {
      return false;
    }
    bytes = bytes.subspan(written);
  }
  return true;
}

bool seek_to_start(int descriptor) { return _lseeki64(descriptor, 0, SEEK_SET) == 0; }

bool flush_to_disk(int descriptor) {
  // Some file systems cannot flush.
  return succeeded(FlushFileBuffers(handle_of(descriptor)) != 0 ||
                   GetLastError() == ERROR_INVALID_FUNCTION);
}

bool close_file(int descriptor) { return _close(descriptor) == 0; }

bool replace_file(const fs::path& path, const fs::path& target) {
  const WidePath from = wide(path), to = wide(target);
  return succeeded(from.ok() && to.ok() &&
                   MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING) != 0);
}

void remove_file(const fs::path& path) {
  if (const WidePath name = wide(path); name.ok()) DeleteFileW(name.c_str());
}

}  // namespace rt::platform
