// The index of a loop's trip as a dimension, so that a body can use it wherever a size is needed.
#pragma once

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// A new dimension from 0 to `last`, which no node sets.
Size new_trip_index(Graph& graph, int64_t last);
/// The same, set to `index` when the model runs.
Size trip_index_from(Value index, int64_t last);
bool follows_trip_index(Graph& graph, Size size);

}  // namespace rt::converter::lower
