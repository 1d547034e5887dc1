// The text files of a model's folder.
#pragma once

#include <filesystem>
#include <string>

#include "converter/frontends/json.h"

namespace rt::converter::hub {

/// Whether the folder lists this name. A link that leads nowhere counts, so that reading names it.
bool is_listed(const std::filesystem::path& path);

/// As read_start(), but refuses a folder.
std::string read_file_start(const std::filesystem::path& path);

/// As io::read_text(), but refuses what a failed download leaves.
std::string read_text(const std::filesystem::path& path);

/// Holds nothing if there is no such file.
Json read_json(const std::filesystem::path& path);

}  // namespace rt::converter::hub
