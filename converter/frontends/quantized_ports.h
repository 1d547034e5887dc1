#pragma once

#include "converter/ir/graph.h"

namespace rt::converter {

/// Tells the app how to read each port of bytes: gives an input the scale and zero point with which
/// the graph dequantizes it, and an output those with which it was quantized.
void describe_quantized_ports(Graph& graph);

}  // namespace rt::converter
