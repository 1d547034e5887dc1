#pragma once

#include <string>
#include <string_view>

namespace rt::io {

/// A name from a file, made fit to show: valid UTF-8 on one line. Each invalid sequence, and each
/// character that controls a terminal or the direction of writing, becomes a question mark.
std::string printable(std::string_view name);

/// The same for a message that quotes such names. It keeps its line breaks.
std::string printable_lines(std::string_view message);

}  // namespace rt::io
