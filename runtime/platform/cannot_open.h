#pragma once

#include <string_view>

#include "runtime/core/base/error.h"

namespace rt::platform {

/// Leaves out the start of a path that would push the reason out of the message.
inline Status cannot_open(std::string_view path, const char* reason) {
  constexpr size_t kLongest = 180;
  const bool cut = path.size() > kLongest;
  if (cut) {
    path.remove_prefix(path.size() - kLongest);
    // These bytes are the rest of a UTF-8 character.
    while (!path.empty() && (path[0] & 0xC0) == 0x80) path.remove_prefix(1);
  }
  return error(Code::System, cut ? "cannot open ...{}: {}" : "cannot open {}: {}", {path, reason});
}

}  // namespace rt::platform
