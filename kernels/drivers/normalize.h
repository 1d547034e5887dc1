// Softmax and layer norm, with the rows shared among the threads.
#pragma once

#include "kernels/context.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {

/// Along dense rows of `count` elements. `y` may be `x`.
void softmax(const Context& context, const float* x, float* y, size_t rows, size_t count,
             bool logarithm);

void layer_norm(const Context& context, const LayerNormRows& job);

}  // namespace rt::kernels
