#pragma once

#include <string_view>

#include "runtime/tasks/text/jinja/value.h"

namespace rt::text::jinja {

/// Objects keep the order of their keys, and all strings get the one author. Throws Fault.
Value read_json(std::string_view json, Author author);

}  // namespace rt::text::jinja
