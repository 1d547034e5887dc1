// The parts of the page that tell of each layer.
#pragma once

#include <span>

#include "converter/quantize/outcome.h"
#include "converter/report/html.h"

namespace rt::converter::report {

/// A chart for each kind of error that was measured, with its worst layers by name.
Html layer_charts(std::span<const LayerOutcome> layers);

/// A row for each layer: its precision and the reason, its errors, and its input's range.
Html layer_table(std::span<const LayerOutcome> layers);

}  // namespace rt::converter::report
