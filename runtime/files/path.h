// Paths for the desktop tools. Failures throw std::runtime_error.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string_view>

namespace rt::io {

/// The path that UTF-8 text names, and the inverse of its string(). On Windows, a path's own
/// constructor would read the text in another encoding.
std::filesystem::path path_of(std::string_view text);

bool exists(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

/// The one absolute path that all names of a file share. The file need not exist.
std::filesystem::path real_path(const std::filesystem::path& path);

/// Says that the program cannot `verb` the path for the reason in an errno, and what to do.
std::runtime_error file_error(const char* verb, const std::filesystem::path& path, int error);

}  // namespace rt::io
