#pragma once

#include <cstdint>

namespace rt::converter {

/// A longer sum of byte products could overflow an int32.
inline constexpr int64_t kMaxIntegerDepth = 32768;

}  // namespace rt::converter
