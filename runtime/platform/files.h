// What the tools ask of a file system. Each system has it in its folder's tools/files.cpp, and the
// library needs none of it. A function that fails sets errno.
//
// The tools use std::filesystem only to join and split paths, since on Windows its operations stop
// at 260 characters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

namespace rt::platform {

struct FileInfo {
  enum class Kind { File, Folder, Other };

  Kind kind;
  uint64_t bytes;
};

/// Follows symbolic links, and takes nothing from a pipe.
std::optional<FileInfo> examine(const std::filesystem::path& path);
bool is_link(const std::filesystem::path& path);
/// The one absolute path that all names of a file share. The file need not exist.
std::optional<std::filesystem::path> real_path(const std::filesystem::path& path);

struct FolderEntry {
  std::filesystem::path path;
  /// False for a link to a folder.
  bool is_folder;
};

/// In any order, and without what the system marks as hidden.
std::optional<std::vector<FolderEntry>> list_folder(const std::filesystem::path& folder);
/// Makes a folder and those above it, unless they exist.
bool make_folders(const std::filesystem::path& folder);

/// Gives the bytes as they are. Null on failure.
std::FILE* open_to_read(const std::filesystem::path& path);

/// Opens an existing device or pipe for writing. Gives a descriptor, or -1.
int open_device(const std::filesystem::path& path);
/// The same for a new file, which replace_file() will later give the name `target`.
int create_replacement(const std::filesystem::path& path, const std::filesystem::path& target);
bool write_all(int descriptor, std::span<const std::byte> bytes);
bool seek_to_start(int descriptor);
bool flush_to_disk(int descriptor);
bool close_file(int descriptor);

/// Renames in one step, so that `target` is at all times the old file or the new one.
bool replace_file(const std::filesystem::path& path, const std::filesystem::path& target);
void remove_file(const std::filesystem::path& path);

}  // namespace rt::platform
