#pragma once

#include "converter/samples/samples.h"

namespace rt::converter {

/// Reads the samples once, and warns if they are too few, constant or not finite. For each input it
/// gives the least and the greatest finite value, if that input is a float signal and has any.
std::vector<std::optional<std::pair<float, float>>> check_samples(const Samples& samples,
                                                                  const Graph& graph);

}  // namespace rt::converter
