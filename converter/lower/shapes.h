// Ways to rearrange a tensor. Any size here may be a formula.
#pragma once

#include <vector>

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// The axes from `first` up to, but without, `last`.
Axes axes_between(int first, int last);
/// Applies normalize_axis() to each.
Axes normalize_axes(const std::vector<int64_t>& axes, int rank);
/// The axes that a squeeze drops if it names none. Refuses a size that is 1 in some runs only,
/// since a rank is fixed.
Axes axes_of_size_one(const Sizes& shape);
/// The elements of a parameter that holds whole numbers.
std::vector<Size> sizes_in(const Constant& parameter);
/// One size may be -1, and takes what the others leave.
Value reshape_inferring(Value x, std::vector<Size> shape);
/// The vector of all elements.
Value flatten(Value x);
/// The matrix whose rows are the axes before `axis`, which is from 0 to the rank.
Value flatten_at(Value x, int axis);
/// The shape to which operands of these two shapes broadcast.
Sizes broadcast_shape(const Sizes& a, const Sizes& b);
/// Appends axes of size 1, so that the first axis of x broadcasts along `axis` at rank `rank`.
Value along_axis(Value x, int axis, int rank);
/// NumPy's x.T.
Value reverse_axes(Value x);
/// The entry at one index along `axis`, without that axis.
Value slice_at(Value x, int64_t axis, Size index);
/// Joins tensors of one shape along a new axis.
Value stack(std::vector<Value> parts, int64_t axis);
Value tile(Value x, const std::vector<Size>& repeats);

/// Where the two axes of a block stand among the channels.
enum class BlockOrder { BeforeChannels, AfterChannels };
/// From [B, C·block², H, W] to [B, C, H·block, W·block], and back.
Value depth_to_space(Value x, int64_t block, BlockOrder order);
Value space_to_depth(Value x, int64_t block, BlockOrder order);

}  // namespace rt::converter::lower
