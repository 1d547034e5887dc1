#include "converter/frontends/quantized_ports.h"

#include "converter/ir/traits.h"

namespace rt::converter {
namespace {

/// The bytes from which x comes, by moves and changes of sign.
Value source_of(Value x) {
  while (const Node* node = x.producer()) {
    const bool signs = node->op == Op::Lookup || node->op == Op::Cast;
    if (!(picks_elements(*node) || signs) || is_float(node->inputs[0].dtype())) break;
    x = node->inputs[0];
  }
  return x;
}

void describe(Port& port, const Node& conversion) {
  const Quantization quantization = conversion.attributes.quantization[0];
  if (port.scale != 0 || size_of(port.value.dtype()) != 1) return;
  port.scale = quantization.scale();
  port.zero_point = quantization.zero_point() - (port.value.dtype() == DType::Int8 ? 128 : 0);
}

}  // namespace

void describe_quantized_ports(Graph& graph) {
  for (const Node* node : graph.nodes()) {
    if (node->op != Op::Dequantize) continue;
    const Value source = source_of(node->inputs[0]);
    for (Port& port : graph.inputs) {
      if (port.value == source) describe(port, *node);
    }
  }
  for (Port& port : graph.outputs) {
    if (const Node* node = source_of(port.value).from(Op::Quantize)) describe(port, *node);
  }
}

}  // namespace rt::converter
