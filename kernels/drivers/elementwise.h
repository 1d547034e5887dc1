// Element-wise operations on arrays that are not empty. The result may be the very same memory as
// an input with as many elements of the same size.
#pragma once

#include <limits>

#include "kernels/drivers/pieces.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {

/// Bounds on a float result. Integers ignore them.
struct Interval {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

inline bool is_comparison(Binary function) {
  return function >= Binary::Equal && function <= Binary::LessEqual;
}

/// Takes Float32, or integers for the functions up to Round.
void unary(const Context& context, Unary function, const Array& x, Interval bounds, void* y);

/// Takes integers, or Float32 for the functions up to LessEqual. Returns false if integers were
/// divided by zero.
[[nodiscard]] bool binary(const Context& context, Binary function, const Array& a, const Array& b,
                          Interval bounds, void* y);

/// Dequantizes, applies a function up to Prelu, and quantizes. The scales are those of a, b and y.
void quantized_binary(const Context& context, Binary function, const Array& a, const Array& b,
                      std::span<const ByteScale, 3> scales, Interval bounds, uint8_t* y);

/// The part of quantized_binary() that needs no arrays of floats, and whether it serves a case.
void binary_bytes(const Context& context, Binary function, const Array& a, const Array& b,
                  std::span<const ByteScale, 3> scales, Interval bounds, uint8_t* y);
bool fits_binary_bytes(Binary function, std::span<const ByteScale, 3> scales, Interval bounds);

/// y = condition ? a : b, for any type.
void select(const Context& context, const Array& condition, const Array& a, const Array& b,
            void* y);

void lookup(const Context& context, const uint8_t* x, size_t count, const uint8_t* table,
            uint8_t* y);

}  // namespace rt::kernels
