// The table of PyTorch's operators. One entry serves all overloads, and the in-place form too.
#pragma once

#include "converter/frontends/operator_table.h"
#include "converter/frontends/pt2/call.h"

namespace rt::converter::pt2 {

/// Whether the results share the memory of the first argument.
enum class Sharing {
  Never,
  Always,
  /// Unless the type or the order in memory changes.
  IfPossible,
};

/// A name without a namespace is in `aten`. A lowering may leave out trailing results that only
/// training needs.
struct Operator : BasicOperator<Call, Value> {
  template <class Results>
  Operator(std::string_view spellings, Results (*function)(const Call&),
           Sharing how = Sharing::Never, Inert unread = {})
      : BasicOperator(spellings, function, unread), sharing(how) {}
  template <class Results>
  Operator(std::string_view spellings, Results (*function)(const Call&), Inert unread)
      : Operator(spellings, function, Sharing::Never, unread) {}

  Sharing sharing;
};
using Operators = std::vector<Operator>;

struct Match {
  /// Null if the operator is not supported.
  const Operator* op = nullptr;
  /// The argument into which the node writes its result, or null.
  const Argument* destination = nullptr;
};
Match find_operator(const SourceNode& node);

/// The lowering of an operator that is just a function of its first inputs.
template <auto kFunction>
Value direct(const Call& call) {
  return apply_to_operands<kFunction>([&](int index) { return call.operand(index); });
}

// One for each file in ops/.
Operators activation_operators();
Operators arithmetic_operators();
Operators control_operators();
Operators creation_operators();
Operators detection_operators();
Operators indexing_operators();
Operators layer_operators();
Operators number_operators();
Operators quantized_operators();
Operators random_operators();
Operators rearranging_operators();
Operators reduction_operators();
Operators shape_operators();
Operators window_operators();

}  // namespace rt::converter::pt2
