// What BlockLinear and Embedding share: int8 weights w [N, K], whose rows are cut into blocks of
// `block` k, a multiple of 16. The last block may be short. A weight stands for (w - zero) · scale,
// with a scale for each block. If attribute `bits` is 4, w is from -8 to 7, and each block may also
// have an int8 zero point of that range. Both are stored as the kernels read them:
// [⌈N / 16⌉, blocks, 16].
//
// BlockLinear quantizes each block of each row of x by itself, to bytes q with a scale s and a zero
// point z. For 8 bits it does so as DynamicQuantize does. For 4, s = max |x| / 127 and z = 128, as
// ONNX Runtime has it. Then, from 0 and for ascending blocks, with an exact integer sum:
//   total = fma(float(Σ (q - z) · (w - zero)), scale · s, total)
// The total goes on as the sum of a float Linear does; see product.h.
#pragma once

#include "kernels/drivers/block_product.h"
#include "runtime/core/ops/operator.h"

namespace rt::ops::blocks {

/// Checks the weights, which are input 1, their scales, and the zero points that follow those.
Status check_matrix(const Signature& node, size_t scales);

/// The weights of a node that passed check_matrix().
kernels::BlockMatrix matrix_of(const Call& call, size_t scales);

schema::Layout layout(DType dtype, int bits);

}  // namespace rt::ops::blocks
