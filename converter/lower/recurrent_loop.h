#pragma once

#include "converter/lower/loop_trace.h"

namespace rt::converter::lower {

/// The results of a loop without the loop, if it has recurrent cells, and all else that it computes
/// follows from their states and from what it reads in each trip.
std::optional<Values> recurrent_layers(const LoopTrace& trace);

}  // namespace rt::converter::lower
