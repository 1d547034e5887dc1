// The operators in this build, and the checks that apply to all of them.
#pragma once

#include "runtime/core/ops/operator.h"

namespace rt::ops {

/// Null if this build lacks the operator.
const Operator* find_operator(schema::Op op);

/// Whether this build has the functions that a product can apply to its result.
bool has_unary_functions();

/// Whether this build has the drivers of products, and not just a kernel set's own routes.
bool has_product_drivers();

/// Whether this build has the kernel for a file's checksum. Without it, the slower hash serves.
bool has_checksum();

/// Whether this build can compare an input with its calibrated range.
bool has_range_check();

/// Whether this build can run loops, and files of several graphs.
bool has_format_2();

/// Whether a Cast only renames the type. A build may have those alone, as "BitCast": the others
/// need double arithmetic, which a microcontroller does in software.
bool keeps_bits(DType from, DType to);

/// Whether a Binary adds, subtracts or multiplies quantized values of usual scales. A build may
/// have those alone, as "ByteBinary": the others need double and 64-bit arithmetic.
bool is_byte_arithmetic(const schema::Attributes& attributes);

/// Checks a shape against kMaxRank, kMaxSize and kMaxElements.
Status check_limits(const Sizes& shape);

/// Runs an operator's shape rule between the checks that operator.h promises.
Status infer(const Operator& op, Signature& node);

}  // namespace rt::ops

#if defined(RT_SELECTION_EVERYWHERE)
#include "runtime/core/ops/features.h"
#endif
