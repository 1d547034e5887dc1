#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "converter/program_name.h"
#include "runtime/files/printable.h"

namespace rt::converter {

/// Tells the user of something that is probably a mistake, but does not stop the conversion.
template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  fmt::print(stderr, "{}: warning: {}\n", program_name(),
             io::printable_lines(fmt::format(format, std::forward<Args>(args)...)));
}

}  // namespace rt::converter
