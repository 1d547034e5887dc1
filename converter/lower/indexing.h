// Taking parts of a tensor, and padding it. Any size here may be a formula.
#pragma once

#include <vector>

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// Python's x[start:end:step] along one axis: a negative position counts from the end, and one
/// beyond either end stops there.
Value slice_between(Value x, int64_t axis, Size start, Size end, int64_t step = 1);
/// As slice(), for a start that may be one of computed_positions().
Value slice_from(Value x, int64_t axis, Size start, Size count, int step = 1);
/// Where a Python slice with this step takes `position` to be, from -1 to `size`.
Size slice_position(Size position, Size size, int64_t step);
Value flip(Value x, int64_t axis);
Value flip_axes(Value x, const Axes& axes);
/// The sizes must add up to that of the axis.
std::vector<Value> split(Value x, int64_t axis, const std::vector<Size>& sizes);

/// NumPy's repeat of the positions of a vector of counts: position i occurs counts[i] times.
Value repeated_positions(Value counts, Size total);
/// The int64 positions 0 .. count - 1, shaped to broadcast along `axis` at rank `rank`.
Value positions(Graph& graph, Size count, int axis, int rank);

enum class PadMode { Constant, Edge, Reflect, Wrap };
/// With one count for each axis; a negative one removes elements before any are added. `value` is
/// for Constant, and is zero if absent.
Value pad_or_crop(Value x, std::vector<Size> before, std::vector<Size> after, PadMode mode,
                  Value value = {});

/// The same, but it pads first, so that a negative count can remove padding from the other end.
Value pad_then_crop(Value x, const std::vector<Size>& before, const std::vector<Size>& after,
                    PadMode mode, Value value = {});

/// As int64, with the negative ones counted from the end. An index beyond an axis of this size is
/// an error when the model runs, where in a flattened tensor it would land on a neighbour.
Value checked_positions(Value indices, Size size);
/// NumPy's take_along_axis, except that `indices` may be smaller than x along the other axes.
Value gather_elements(Value x, Value indices, int64_t axis);
/// The last axis of `indices` holds positions along the axes of x after its first `batch_axes`.
Value gather_nd(Value x, Value indices, int batch_axes);
/// Bool, with a new axis of size `depth` at `axis`. A negative index counts from the end.
Value one_hot(Value indices, Size depth, int64_t axis);
/// Column less row, for each element of a matrix, as int64.
Value diagonal_numbers(Graph& graph, Size rows, Size columns);
/// Zeroes the elements of each matrix that are below the diagonal, or with `upper` false, above it.
Value triangle(Value x, Value diagonal, bool upper);

}  // namespace rt::converter::lower
