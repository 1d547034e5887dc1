#pragma once

#include <filesystem>
#include <vector>

namespace rt::io {

/// Everything under a folder but its subfolders and what is hidden, sorted. Failures throw
/// std::filesystem::filesystem_error.
std::vector<std::filesystem::path> list_files(const std::filesystem::path& folder);

}  // namespace rt::io
