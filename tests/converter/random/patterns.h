// What random graphs are made of: layers as exporters spell them, and near misses of those.
#pragma once

#include "tests/converter/random/draft.h"

namespace rt::test {

/// Adds one to six patterns, and the outputs.
void add_patterns(Draft& d);

}  // namespace rt::test
