#pragma once

#include "rt/generate.h"

namespace rt::text {

/// From the metadata "sampler_options", which docs/file-format.md describes. It may throw
/// std::bad_alloc.
Result<SamplerOptions> read_sampler_options(const Model& model);

}  // namespace rt::text
