// The tables of operators. To add an operator, write its lowering in the file of its family under
// ops/, and give it a row at the end of that file.
#pragma once

#include <string_view>
#include <vector>

#include "converter/frontends/onnx/call.h"

namespace rt::converter::onnx {

class Operator {
 public:
  /// A lowering gives one value, or the node's first outputs.
  Operator(std::string_view op_name, Value (*one)(const Call&), int first_opset = 1)
      : names(op_name), since(first_opset), one_(one) {}
  Operator(std::string_view op_name, Values (*several)(const Call&), int first_opset = 1)
      : names(op_name), since(first_opset), several_(several) {}
  Operator(std::string_view op_name, Objects (*objects)(const Call&), int first_opset = 1)
      : names(op_name), since(first_opset), objects_(objects) {}

  Objects lower(const Call& call) const;

  std::string_view names;
  /// Before this opset the operator meant something else, and is refused.
  int since;

 private:
  Value (*one_)(const Call&) = nullptr;
  Values (*several_)(const Call&) = nullptr;
  Objects (*objects_)(const Call&) = nullptr;
};
using Operators = std::vector<Operator>;

/// Those that are supported. There are none in an unknown domain.
std::vector<std::string_view> operator_names(std::string_view domain);
/// Everything that is supported, as tables in Markdown.
std::string list_operators();
/// Null if the operator is not supported at the version of its domain.
const Operator* find_operator(const OperatorId& id, const Opsets& opsets);

/// The lowering of an operator that is a function of its one input.
template <Value (*kFunction)(Value)>
Value of_one(const Call& call) {
  return kFunction(call.input(0));
}
template <UnaryFunction kFunction>
Value of_one(const Call& call) {
  return unary(kFunction, call.input(0));
}

Operators activation_operators();
Operators arithmetic_operators();
Operators attention_operators();
Operators control_operators();
Operators indexing_operators();
Operators loss_operators();
Operators normalization_operators();
Operators product_operators();
Operators recurrent_operators();
Operators quantization_operators();
Operators reduction_operators();
Operators resampling_operators();
Operators sampling_operators();
Operators selection_operators();
Operators sequence_operators();
Operators shape_operators();
Operators signal_operators();
Operators value_operators();
Operators window_operators();

// The domain com.microsoft, under microsoft/.
Operators microsoft_attention_operators();
Operators microsoft_block_operators();
Operators microsoft_decoder_operators();
Operators microsoft_fused_operators();
Operators microsoft_quantized_operators();
Operators microsoft_recurrent_operators();

}  // namespace rt::converter::onnx
