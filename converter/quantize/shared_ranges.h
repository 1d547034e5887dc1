#pragma once

#include <vector>

#include "converter/quantize/calibrate.h"

namespace rt::converter {

/// Gives a concatenation and the uint8 tensors that it copies one range, so that none of them is
/// requantized on the way. A tensor whose step would grow by more than half keeps its own.
/// `in_bytes` is the result of find_byte_tensors().
Ranges share_ranges(const Graph& graph, const std::vector<bool>& in_bytes, Ranges ranges);

}  // namespace rt::converter
