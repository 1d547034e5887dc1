// Between float and uint8, on several threads. VectorKernels has the arithmetic.
#pragma once

#include "kernels/context.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {

void quantize(const Context& context, const float* x, uint8_t* y, size_t count, ByteScale to,
              bool divide);
void dequantize(const Context& context, const uint8_t* x, float* y, size_t count, ByteScale from);
void dynamic_quantize(const Context& context, const DynamicRows& job);

}  // namespace rt::kernels
