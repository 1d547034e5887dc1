// Recognises what a failed download leaves in place of a file.
#pragma once

#include <cstddef>
#include <string_view>

namespace rt {

/// This many bytes from the start of a file are enough to tell.
inline constexpr size_t kStandInBytes = 1024;

/// For a Git LFS pointer, a web page or a server's error message, what it is and what to do, in
/// words that follow "FILE is ". Null for anything else, other JSON and other text included.
const char* describe_stand_in(std::string_view start);

}  // namespace rt
