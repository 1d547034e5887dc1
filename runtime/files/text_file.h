// Text files as people save them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace rt::io {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Gives UTF-8 without a byte-order mark, whose lines end in '\n' alone. It takes UTF-8, and UTF-16
/// that has its mark. For anything else it throws std::runtime_error, which calls the file `name`.
std::string decode_text(std::string_view bytes, std::string_view name);

/// The same for a whole file or pipe.
std::string read_text(const std::filesystem::path& path);

/// The lines of such a text that are not blank, without the spaces and tabs around them.
std::vector<std::string_view> filled_lines(std::string_view text);

}  // namespace rt::io
