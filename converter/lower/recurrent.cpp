#include "converter/lower/recurrent.h"

#include "converter/error.h"
#include "converter/lower/shapes.h"
#include "runtime/core/ops/recurrent.h"

namespace rt::converter::lower {

RecurrentResults recurrent(Value x, const RecurrentLayer& layer) {
  namespace operands = ops::recurrent;
  const int gates = operands::gate_count(layer.cell);
  const Size width = layer.state_weights.size(-1);
  if (x.rank() != 3 || layer.state_weights.shape() != Sizes{width * gates, width}) {
    fail("the input {} and the recurrent weights {} do not fit a cell of {} gates",
         to_string(x.shape()), to_string(layer.state_weights.shape()), gates);
  }
  Node node = {
      .op = Op::Recurrent,
      .inputs = {layer.input_weights ? linear(x, layer.input_weights, layer.input_bias) : x,
                 reshape(layer.state_weights, {gates, width, width})},
      .attributes = {.min = -layer.clip,
                     .max = layer.clip,
                     .strides = {layer.backward ? -1 : 1},
                     .cell = layer.cell}};
  if (layer.quantizes_state) node.attributes.dtype = schema::DType::UInt8;
  node.set_input(operands::kBias, layer.state_bias);
  node.set_input(operands::kHidden, layer.hidden);
  node.set_input(operands::kMemory, layer.memory);
  node.set_input(operands::kPeepholes, layer.peepholes);
  if (layer.lengths) node.set_input(operands::kLengths, cast(layer.lengths, DType::Int32));
  if (layer.memory_clip != INFINITY) {
    node.set_input(operands::kMemoryClip, scalar(x.graph(), layer.memory_clip));
  }

  const Value y = x.graph().add(node);
  const Size steps = x.size(0);
  return {slice(y, 0, 0, steps), slice_at(y, 0, steps),
          layer.cell == schema::Cell::Lstm ? slice_at(y, 0, steps + 1) : Value()};
}

}  // namespace rt::converter::lower
