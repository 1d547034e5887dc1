// Names what a failed download leaves in place of a file: a Git LFS pointer, a web page or a
// server's error message. Each throws std::runtime_error for those, and otherwise does nothing.
#pragma once

#include <filesystem>
#include <string_view>

namespace rt::io {

/// By the first bytes of the file that is called `name`.
void refuse_stand_in(std::string_view start, std::string_view name);

/// Leaves a pipe unread, and a file that cannot be opened to the reader that follows.
void refuse_stand_in(const std::filesystem::path& path);

}  // namespace rt::io
