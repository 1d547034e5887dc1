// The vocabulary in which front ends and passes write graphs. Each function adds to the graph of
// its operands, and throws Error if they do not fit. As in NumPy, a negative axis counts from the
// end, and operands of lower rank gain leading axes.
#pragma once

#include <optional>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

using Axes = std::vector<int>;

/// From 0 to rank - 1. Refuses an axis that does not exist.
int normalize_axis(int64_t axis, int rank);
/// The permutation that undoes `axes`.
Axes inverse(const Axes& axes);
/// Refuses more than kMaxRank sizes.
Sizes shape_from(const std::vector<Size>& sizes);

// Constants and sizes

/// Of rank 0.
Value scalar(Graph& graph, double number, DType dtype = DType::Float32);
Value scalar_like(Value x, double number);
/// An int64 vector.
Value size_vector(Graph& graph, const std::vector<Size>& sizes);
/// Of rank 0.
Value size_scalar(Graph& graph, Size size, DType dtype = DType::Int64);
/// The int64 vector 0 .. count - 1.
Value iota(Graph& graph, Size count);
/// The number, if x is a constant, not empty, whose elements are all the same.
std::optional<double> uniform_value(Value x);

// Moving data

Value reshape(Value x, const Sizes& shape);
/// Inserts an axis of size 1, which becomes axis `axis` of the result.
Value unsqueeze(Value x, int64_t axis);
Value squeeze(Value x, int64_t axis);
/// Adds leading axes of size 1.
Value with_rank(Value x, int rank);
Value transpose(Value x, const Axes& axes);
Value move_axis(Value x, int64_t from, int64_t to);
/// `count` elements from `start`, which must all exist.
Value slice(Value x, int64_t axis, Size start, Size count, int step = 1);
Value expand(Value x, const Sizes& shape);
Value concat(const std::vector<Value>& parts, int64_t axis);
/// With one count for each axis, none negative, and a `value` of one element.
Value pad(Value x, const std::vector<Size>& before, const std::vector<Size>& after, Value value);
Value gather(Value x, Value indices, int64_t axis);

// Element-wise

Value cast(Value x, DType dtype);
Value unary(UnaryFunction function, Value x);
Value clamp(Value x, float min, float max);
Value binary(BinaryFunction function, Value a, Value b);
Value select(Value condition, Value a, Value b);

inline Value operator+(Value a, Value b) { return binary(BinaryFunction::Add, a, b); }
inline Value operator-(Value a, Value b) { return binary(BinaryFunction::Sub, a, b); }
inline Value operator*(Value a, Value b) { return binary(BinaryFunction::Mul, a, b); }
inline Value operator/(Value a, Value b) { return binary(BinaryFunction::Div, a, b); }
inline Value operator+(Value a, double b) { return a + scalar_like(a, b); }
inline Value operator-(Value a, double b) { return a - scalar_like(a, b); }
inline Value operator*(Value a, double b) { return a * scalar_like(a, b); }
inline Value operator/(Value a, double b) { return a / scalar_like(a, b); }
inline Value operator-(double a, Value b) { return scalar_like(b, a) - b; }
inline Value operator/(double a, Value b) { return scalar_like(b, a) / b; }

/// From float to uint8, and back.
Value quantize(Value x, Quantization quantization, bool divide = false);
Value dequantize(Value x, Quantization quantization);

// Along axes

/// No axes means no reduction.
Value reduce(Reduction reduction, Value x, Axes axes, bool keep_axes);
Value softmax(Value x, int64_t axis, bool logarithm = false);
/// Over all axes from `axis` on. `gain` and `bias` may be absent, and otherwise broadcast to x.
Value layer_norm(Value x, int64_t axis, Value gain, Value bias, float epsilon,
                 bool centered = true);

// Products

/// NumPy's matmul. A constant float matrix `b` makes it a Linear.
Value matmul(Value a, Value b);
/// x · weightsᵀ + bias, for weights [N, K]. The bias may be absent.
Value linear(Value x, Value weights, Value bias);

}  // namespace rt::converter
