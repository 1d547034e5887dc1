#pragma once

#include "converter/frontends/stablehlo/module.h"
#include "converter/ir/constant.h"

namespace rt::converter::stablehlo {

/// Refuses a type that a graph cannot hold, such as complex or i4.
DType dtype_of(const TensorType& type);

int64_t integer_of(std::string_view text);
/// A decimal number, or in hex the bits of one of this float type.
double real_of(std::string_view text, DType dtype);

/// The elements of `dense<...>` or `dense_resource<...>`, with every float as float32. Where one
/// element stands for all, the result is just that one, with rank 0.
Constant decode(const Attribute& elements, const Module& module);

}  // namespace rt::converter::stablehlo
