#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace rt::tool {

/// The text of each file, by its path in a folder.
using Folder = std::map<std::string, std::string>;

/// Writes all the files or none. `path` must be new, or an empty folder. Failures throw
/// std::runtime_error.
void write_folder(const Folder& folder, const std::filesystem::path& path);

}  // namespace rt::tool
