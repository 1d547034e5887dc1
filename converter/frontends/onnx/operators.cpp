#include "converter/frontends/onnx/operators.h"

namespace rt::converter::onnx {

std::span<const Family> families() {
  static const std::vector<Family> all = {
      {"", "Constants, types and control", value_operators()},
      {"", "Arithmetic and logic", arithmetic_operators()},
      {"", "Activations", activation_operators()},
      {"", "Reductions", reduction_operators()},
      {"", "Normalizations", normalization_operators()},
      {"", "Matrix products", product_operators()},
      {"", "Attention", attention_operators()},
      {"", "Convolutions and pools", window_operators()},
      {"", "Resizing and transposed convolution", resampling_operators()},
      {"", "Recurrent layers", recurrent_operators()},
      {"", "Shapes", shape_operators()},
      {"", "Indexing", indexing_operators()},
      {"", "Scattering, sorting and selection", selection_operators()},
      {"", "Quantized tensors", quantization_operators()},
      {"com.microsoft", "Fused layers", microsoft_fused_operators()},
      {"com.microsoft", "Quantized tensors", microsoft_quantized_operators()},
      {"com.microsoft", "Recurrent layers", microsoft_recurrent_operators()},
      {"com.microsoft", "Attention and embeddings", microsoft_attention_operators()},
      {"com.microsoft", "Language models", microsoft_decoder_operators()},
      {"com.microsoft", "Weights quantized in blocks", microsoft_block_operators()},
  };
  return all;
}

const Operator* find_operator(const OperatorId& id, const Opsets& opsets) {
  const auto opset = opsets.find(id.domain);
  if (opset == opsets.end()) return nullptr;
  for (const Family& family : families()) {
    if (family.domain != id.domain) continue;
    for (const Operator& op : family.operators) {
      if (op.name == id.name && op.since <= opset->second) return &op;
    }
  }
  return nullptr;
}

}  // namespace rt::converter::onnx
