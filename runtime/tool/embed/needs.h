#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "runtime/tool/embed/families.h"

namespace rt::embed {

/// The names that kernels/selection.h takes.
using Needs = std::set<std::string_view>;

/// What a program must link to run a verified file with the family's fastest set.
Needs needs_of(std::span<const std::byte> file, const Family& family);

/// The C++ that defines them as the array kNeeds.
std::string define_needs(const Needs& needs);

}  // namespace rt::embed
