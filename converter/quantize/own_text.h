// A language model needs no calibration data, since it can write text of the kind that it knows.
#pragma once

#include "converter/quantize/block_moments.h"
#include "converter/samples/generator.h"

namespace rt::converter {

/// If the graph is a decoder and the plan has weights of 4 bits, measures the inputs of its blocks
/// on text that it writes. Otherwise gives nothing. The runner must hold the graph.
MomentsByWeights measure_on_own_text(const Graph& graph, const Plan& plan, Generator& generator,
                                     Runner& runner, const Progress& progress);

}  // namespace rt::converter
