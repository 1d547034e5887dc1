#include "converter/frontends/quantized_ports.h"

#include "converter/ir/traits.h"

namespace rt::converter {
namespace {

/// For each value, by id, the bytes from which it comes by moves and changes of sign, if any.
std::vector<Value> find_sources(const Graph& graph) {
  std::vector<Value> sources(graph.value_count());
  for (const Node* node : graph.nodes()) {
    const bool signs = node->op == Op::Lookup || node->op == Op::Cast;
    if (!(picks_elements(*node) || signs) || is_float(node->inputs[0].dtype())) continue;
    const Value x = node->inputs[0];
    sources[node->outputs[0].id()] = sources[x.id()] ? sources[x.id()] : x;
  }
  return sources;
}

void describe(Port& port, const Node& conversion) {
  const Quantization quantization = conversion.attributes.quantization[0];
  if (port.scale != 0 || size_of(port.value.dtype()) != 1) return;
  port.scale = quantization.scale();
  port.zero_point = quantization.zero_point() - (port.value.dtype() == DType::Int8 ? 128 : 0);
}

}  // namespace

void describe_quantized_ports(Graph& graph) {
  const std::vector<Value> sources = find_sources(graph);
  const auto source_of = [&](Value x) { return sources[x.id()] ? sources[x.id()] : x; };
  std::vector<Port*> inputs(graph.value_count());
  for (Port& port : graph.inputs) inputs[port.value.id()] = &port;
  for (const Node* node : graph.nodes()) {
    if (node->op != Op::Dequantize) continue;
    if (Port* port = inputs[source_of(node->inputs[0]).id()]) describe(*port, *node);
  }
  for (Port& port : graph.outputs) {
    if (const Node* node = source_of(port.value).from(Op::Quantize)) describe(port, *node);
  }
}

}  // namespace rt::converter
