// A fixed model of how long a node takes, so that choices never depend on a clock.
#pragma once

#include <cstdint>
#include <optional>

#include "converter/quantize/plan.h"

namespace rt::converter {

/// Of a float node that has weights, when every dimension is at its maximum.
uint64_t multiply_adds(const Node& node);

/// Nanoseconds on one AVX2 core for a float node that has weights, were it given this choice, or
/// left in float. It includes quantizing the input.
double estimated_time(const Node& node, const std::optional<Choice>& choice);

}  // namespace rt::converter
