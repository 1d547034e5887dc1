// The table of operations. Each file in ops/ holds one family.
#pragma once

#include <optional>

#include "converter/frontends/operator_table.h"
#include "converter/frontends/stablehlo/call.h"

namespace rt::converter::stablehlo {

using Operator = BasicOperator<Call, Tensor>;
using Operators = std::vector<Operator>;

/// How XLA is to make a custom call, which does not change what the call computes.
inline constexpr Inert kCallingConvention = {
    "api_version backend_config called_computations has_side_effect operand_layouts "
    "output_operand_aliases result_layouts"};

Operators control_operators();
Operators elementwise_operators();
Operators indexing_operators();
Operators ordering_operators();
Operators product_operators();
Operators reduction_operators();
Operators shape_operators();

/// Null if there is none.
const Operator* find_operator(std::string_view name);
/// The CHLO operation that a composite stands for, which beats inlining its polynomials. Or null.
const Operator* composite_operator(const Operation& op);
/// The section of docs/operators.md.
std::string list_operators();

// What one family borrows from another

/// Puts `interior` copies of `fill` between the elements, and then pads or crops the ends.
Value pad_with_interior(Value x, Value fill, const std::vector<Size>& before,
                        const std::vector<Size>& after, const std::vector<Size>& interior);
/// Add, Mul, Min or Max, if the region does just that to its two arguments. On Bool, "or" counts as
/// Max and "and" as Min.
std::optional<BinaryFunction> simple_combiner(const Region& region, DType dtype);
/// ArgMax or ArgMin, if the region of this reduction picks a value and its lowest index in that
/// way.
std::optional<Reduction> index_combiner(const Call& call);

}  // namespace rt::converter::stablehlo
