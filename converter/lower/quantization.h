// Arithmetic that arrives quantized. A front end dequantizes the operands, computes in float and
// quantizes the result; converter/passes/quantized.cpp then turns that into operators on bytes.
#pragma once

#include <functional>
#include <optional>

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// (x - zero_point)·scale, for integers x. The zero point may be absent. Each parameter is one
/// number, or a vector along `axis`, or of x's rank with an entry for each `block` along that axis.
Value dequantize_linear(Value x, Value scale, Value zero_point, int64_t axis = 1,
                        int64_t block = 0);

struct Target {
  DType dtype = DType::UInt8;
  /// Where it saturates, if not at the ends of the type.
  std::optional<Range> range;
  /// Whether to take x / scale, as ONNX does, or x·(1 / scale).
  bool divide = true;
};
/// round(x / scale) + zero_point, with halves going to even. The parameters are as above.
Value quantize_linear(Value x, Value scale, Value zero_point, const Target& to, int64_t axis = 1,
                      int64_t block = 0);

/// Gives uint8, and the one scale and zero point that span 0 and all of x, both of rank 0.
std::vector<Value> quantize_dynamically(Value x, bool divide = true);

/// The floats nearest to x that bytes can hold, with a scale and zero point for each index into the
/// axes before `axis`. A product of these and quantized weights runs on integers, if each index
/// covers whole rows of a Linear, or whole images.
Value round_dynamically(Value x, int axis);

/// Integers and what to subtract from them, which may be absent and otherwise broadcasts.
struct Offset {
  Value values, zero_point;
};
/// The exact int32 result of `multiply`, which is a matrix product or a convolution whose sums have
/// `depth` terms. `packable` tells that it gives a Linear or a Conv if b is a constant.
Value integer_product(Offset a, Offset b, Size depth, bool packable,
                      const std::function<Value(Value, Value)>& multiply);

}  // namespace rt::converter::lower
