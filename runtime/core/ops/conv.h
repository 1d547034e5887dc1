// Conv in Toom-Cook form, from format 2 on: a float convolution along lines that takes fewer
// multiplications. It has the operands below, after those of product.h. Its window is one line
// high, with no stride and no padding above or below, and it has one group.
//
// Its weights are [P, N, S·C], for P points and S segments. With a dilation of d, tile t of phase
// p < d gives the M outputs (t·M + k)·d + p of a line. For input channel c and output channel n:
//   u[t][i][c] = Σ over j of input_transform[i][j] · x[(t·M + j)·d + p - left padding][c]
//   v[t][i][n] = Σ over s, and within it over c, of u[t + s][i][c] · weights[i][n][s·C + c]
//   sum[k][n]  = Σ over i of output_transform[k][i] · v[t][i][n]
// Each Σ is one FMA chain that starts from zero, and x is zero outside its line. product.h says
// what becomes of the sum. An input that is not finite spoils all outputs of the tiles that read
// it.
#pragma once

#include "runtime/core/ops/product.h"

namespace rt::ops::conv {

enum Input : size_t {
  /// float [P, P]
  kInputTransform = product::kInputCount,
  /// float [M, P]. Present exactly when kInputTransform is.
  kOutputTransform,
  /// float [C], optional. A negative x is first multiplied by its channel's, as in a leaky ReLU.
  kSlopes,
};

/// These bound the scratch, and the work that is wasted on a short line.
inline constexpr int kMaxPoints = 16;
inline constexpr int kMaxDilation = 64;

}  // namespace rt::ops::conv
