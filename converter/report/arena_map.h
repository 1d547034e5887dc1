#pragma once

#include "converter/ir/graph.h"
#include "converter/report/html.h"

namespace rt::converter::report {

/// The part of the page that shows where each tensor lies in the arena, and for how long.
Html arena_map(const Graph& graph);

}  // namespace rt::converter::report
