#pragma once

#include <cstddef>
#include <vector>

#include "converter/samples/signals.h"

namespace rt::converter {

/// A synthetic voice that reads English sentences over faint noise, from -1 to 1. It may fall
/// silent after half of the length. `rate` is in samples a second.
std::vector<float> synthetic_speech(size_t length, int rate, Random& random);

}  // namespace rt::converter
