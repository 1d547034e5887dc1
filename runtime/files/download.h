// Recognises what a failed download leaves in place of a file: a Git LFS pointer, a web page or a
// server's error message.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

namespace rt::io {

/// This many bytes from the start of a file are enough to tell.
inline constexpr size_t kSniffedBytes = 1024;

/// What it is and what to do, in words that follow "FILE is ". Null for any other content.
const char* describe_failed_download(std::string_view start);

/// Throws that as std::runtime_error, given the first bytes of the file that is called `name`.
void refuse_failed_download(std::string_view start, std::string_view name);

/// Leaves a pipe unread, and a file that cannot be opened to the reader that follows.
void refuse_failed_download(const std::filesystem::path& path);

}  // namespace rt::io
