// The tables of operators. To add an operator, write its lowering in the file of its family under
// ops/, and give it a row at the end of that file.
#pragma once

#include <string_view>
#include <vector>

#include "converter/frontends/onnx/call.h"
#include "converter/frontends/operator_table.h"

namespace rt::converter::onnx {

class Operator {
 public:
  /// A lowering gives one value, or the node's first outputs.
  Operator(std::string_view op_name, Value (*one)(const Call&), int first_opset = 1,
           Inert unread = {})
      : names(op_name), since(first_opset), inert(unread), one_(one) {}
  Operator(std::string_view op_name, Values (*several)(const Call&), int first_opset = 1,
           Inert unread = {})
      : names(op_name), since(first_opset), inert(unread), several_(several) {}
  Operator(std::string_view op_name, Objects (*objects)(const Call&), int first_opset = 1,
           Inert unread = {})
      : names(op_name), since(first_opset), inert(unread), objects_(objects) {}
  template <class Results>
  Operator(std::string_view op_name, Results (*function)(const Call&), Inert unread)
      : Operator(op_name, function, 1, unread) {}

  Objects lower(const Call& call) const;

  std::string_view names;
  /// Before this opset the operator meant something else, and is refused.
  int since;
  Inert inert;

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
/// Refuses a version of a known domain that is newer than the tables.
void require_known_opset(const std::string& domain, int64_t version);
/// Null if the operator is not supported at the version of its domain.
const Operator* find_operator(const OperatorId& id, const Opsets& opsets);

/// The lowering of an operator that is just a function of its first inputs.
template <auto kFunction>
Value direct(const Call& call) {
  return apply_to_operands<kFunction>([&](int index) { return call.input(index); });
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
Operators random_operators();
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
