// Writing into a copy of a tensor. A negative index counts from the end. Updates are applied in
// order, so where indices repeat the last one stays, unless they are combined.
#pragma once

#include <optional>
#include <vector>

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// Add, Sub, Mul, Min or Max of the element and its update. Without one, the update replaces it.
using Combine = std::optional<BinaryFunction>;

/// NumPy's x[indices...] = updates, with one tensor of indices for each of the first axes of x.
Value index_put(Value x, const std::vector<Value>& indices, Value updates, Combine combine = {});
/// The reverse of gather_elements().
Value scatter_elements(Value x, Value indices, Value updates, int64_t axis, Combine combine = {});
/// The reverse of gather_nd() without batch axes.
Value scatter_nd(Value x, Value indices, Value updates, Combine combine = {});
/// Writes a block at a start for each axis, which is moved if need be so that the block fits.
Value update_slice(Value x, Value update, const std::vector<Value>& starts);
/// Writes `updates` along `axis`, from position starts[b] on for entry b of axis 0. With `wrap`,
/// what passes the end continues at the start.
Value write_from(Value x, Value updates, Value starts, int64_t axis, bool wrap);

}  // namespace rt::converter::lower
