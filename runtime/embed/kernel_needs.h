#pragma once

#include "kernels/selection.h"
#include "schema/graph_generated.h"

namespace rt {

/// Calls `need` with lists of the entries of VectorKernels that an operator can reach. A node whose
/// attribute `unary` names a function needs "unary" too. The tests run each operator's examples
/// with no other entries than these.
template <class Need>
void name_kernels_of(schema::Op op, const Need& need) {
  using schema::Op;
  switch (op) {
    case Op::Reshape:
    case Op::Transpose:
    case Op::Slice:
    case Op::Expand:
    case Op::Concat:
    case Op::Pad:
    case Op::Gather:
    case Op::Sizes:
    case Op::Range:
    case Op::Select:
    case Op::Embedding:
    case Op::Linear:
    case Op::Conv:
    case Op::DepthwiseConv: return;
    case Op::Cast: return need({"unary", "quantize", "dequantize"});
    case Op::Unary: return need({"unary"});
    case Op::Binary: return need({"binary", "binary_bytes", "compare", "quantize", "dequantize"});
    case Op::Softmax: return need({"softmax"});
    case Op::LayerNorm: return need({"layer_norm"});
    case Op::Quantize: return need({"quantize"});
    case Op::Dequantize: return need({"dequantize"});
    case Op::DynamicQuantize: return need({"dynamic_quantize", "range", "quantize"});
    case Op::BlockLinear:
      return need({"dynamic_quantize", "range", "quantize", "reduce_bytes", "add_block",
                   "unpack_nibbles", "dequantize_nibbles"});
    case Op::Lookup: return need({"lookup"});
    case Op::Reduce:
      need({"reduce_rows", "reduce_bytes", "find_extremes", "quantize"});
      [[fallthrough]];
    case Op::Pool: return need({"reduce_taps", "reduce_byte_taps", "average_byte_taps"});
    default: return need({kernels::kEveryKernel});
  }
}

}  // namespace rt
