#pragma once

#include <filesystem>
#include <string>

namespace rt::converter {

/// The first bytes of a file, or nothing for a folder. Refuses, by name, what a failed
/// download leaves behind: no file, an empty one, a Git LFS pointer or a server's message.
std::string read_start(const std::filesystem::path& path);

}  // namespace rt::converter
