// The table of operators. Each file in ops/ holds a family: its lowerings, then its rows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "converter/frontends/operator_table.h"
#include "converter/frontends/tflite/call.h"

namespace rt::converter::tflite {

/// A float result is quantized if its tensor is. Any other is taken as it is stored.
struct Operator : BasicOperator<Call, Value> {
  template <class Results>
  Operator(std::string_view spellings, Results (*function)(const Call&), int newest_version = 1,
           Inert unread = {})
      : BasicOperator(spellings, function, unread), newest(newest_version) {}

  /// The last version of the operator that is known. LiteRT counts one up for each new type or
  /// option.
  int newest;
};
using Operators = std::vector<Operator>;

Operators arithmetic_operators();
Operators activation_operators();
Operators random_operators();
Operators reduction_operators();
Operators product_operators();
Operators image_operators();
Operators recurrent_operators();
Operators shape_operators();
Operators indexing_operators();
Operators control_operators();
Operators signal_operators();
Operators detection_operators();
Operators suppression_operators();
Operators svdf_operators();
Operators mediapipe_operators();

/// Null if it is not supported.
const Operator* find_operator(std::string_view name);

// What several families share

/// The activation that an operator's options name.
Value activate(Value x, file::ActivationFunctionType function);

/// The first `length` entries along axis 0, with zeros where x has fewer.
Value padded_list(Value x, Size length);

/// The operands of a product, as real numbers.
struct Product {
  Value x, weights, bias;
};
/// Reads the inputs at these positions. The bias may be absent.
Product read_product(const Call& call, size_t x, size_t weights, size_t bias);
/// Whether a float input meets quantized weights, and is to be quantized in each run.
bool is_dynamic_range(const Call& call, size_t x, size_t weights);

}  // namespace rt::converter::tflite
