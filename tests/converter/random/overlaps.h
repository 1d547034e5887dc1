#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace rt::test {

/// Describes the first tensor of a file that is overwritten while it is still needed, or gives
/// nothing. It reads only the file, and shares no code with the planner.
std::string find_overlap(std::span<const std::byte> bytes);

}  // namespace rt::test
