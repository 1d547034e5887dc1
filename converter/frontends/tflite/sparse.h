// Sparse tensors. Their axes, some of them cut into blocks, form the levels of a tree, and each
// level is either dense or in compressed sparse rows.
#pragma once

#include <vector>

#include "converter/frontends/tflite/tflite_generated.h"
#include "converter/ir/constant.h"

namespace rt::converter::tflite {

/// For each element that the file stores, its position in the dense tensor.
std::vector<int64_t> stored_positions(const file::SparsityParametersT& sparsity,
                                      const Shape& shape);

/// Zeros, with the elements of the vector `stored` at those positions.
Constant densified(const Constant& stored, const std::vector<int64_t>& positions,
                   const Shape& shape);

}  // namespace rt::converter::tflite
