#include "converter/lower/shapes.h"

#include <algorithm>
#include <numeric>

#include "converter/error.h"
#include "converter/ir/data_dimensions.h"
#include "converter/ir/evaluate.h"
#include "converter/limits.h"
#include "converter/lower/indexing.h"
#include "runtime/core/ops/checks.h"

namespace rt::converter::lower {
namespace {

void check_blocks(Value x, int64_t block) {
  if (x.rank() != 4) fail("needs an image of rank 4, not {}", to_string(x.shape()));
  if (block < 1) fail("the block size must be positive, not {}", block);
}

/// Takes an image that is split into blocks to [B, C, H, block, W, block].
Axes spreading(BlockOrder order) {
  return order == BlockOrder::BeforeChannels ? Axes{0, 3, 4, 1, 5, 2} : Axes{0, 1, 4, 2, 5, 3};
}

/// Computed sizes cannot all be at their bounds in one shape, so each gets at most what the others
/// leave. That changes none in a run in which the shape fits.
void share_elements(Size elements, std::vector<Size>& shape) {
  Size taken = 1;
  for (const Size size : shape) {
    if (size != -1 && !is_computed(size)) taken = taken * size;
  }
  for (Size& size : shape) {
    if (!is_computed(size)) continue;
    size = min(size, elements / max(taken, 1));
    taken = taken * size;
  }
}

}  // namespace

Axes axes_between(int first, int last) {
  const int64_t count = std::max<int64_t>(int64_t{last} - first, 0);
  if (count > int64_t{kMaxRank}) fail("a tensor has no axes from {} up to {}", first, last);
  Axes axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Axes normalize_axes(const std::vector<int64_t>& axes, int rank) {
  Axes all(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) all[i] = normalize_axis(axes[i], rank);
  return all;
}

Axes axes_of_size_one(const Sizes& shape) {
  Axes axes;
  for (int axis = 0; axis < static_cast<int>(shape.rank()); ++axis) {
    if (shape[axis] == 1) {
      axes.push_back(axis);
    } else if (may_equal(shape[axis], 1)) {
      fail(
          "it names no axes, so it would drop axis {} of {} in just those runs in which that has "
          "size 1, but a rank must be fixed; export the model with the axes named{}",
          axis, to_string(shape),
          depends_on_data(shape[axis]) ? "" : ", or use --dim to fix that size or keep it above 1");
    }
  }
  return axes;
}

std::vector<Size> sizes_in(const Constant& parameter) {
  // The longest are the sizes of a split, each of which makes a node.
  if (parameter.elements() > limits().nodes) {
    fail("a parameter has {} numbers, which is too many; export the model again",
         parameter.elements());
  }
  const Constant wide = converted(parameter, DType::Int64);
  return {wide.as<int64_t>().begin(), wide.as<int64_t>().end()};
}

Value reshape_inferring(Value x, std::vector<Size> shape) {
  const auto open = std::ranges::find(shape, Size(-1));
  if (std::ranges::count_if(shape, is_computed) > 1 &&
      std::ranges::none_of(x.shape(), is_computed)) {
    share_elements(x.shape().elements(), shape);
  }
  if (open == shape.end()) return reshape(x, shape_from(shape));
  const Sizes asked = shape_from(shape);
  *open = 1;
  const Size others = shape_from(shape).elements();
  if (others == 0 || std::ranges::count(shape, Size(-1)) > 0 ||
      !may_equal(x.shape().elements() % others, 0)) {
    fail("no single size for -1 reshapes {} to {}", to_string(x.shape()), to_string(asked));
  }
  *open = x.shape().elements() / others;
  return reshape(x, shape_from(shape));
}

Value flatten(Value x) { return reshape(x, {x.shape().elements()}); }

Value flatten_at(Value x, int axis) {
  return reshape(x, {x.shape().elements(0, axis), x.shape().elements(axis, x.rank())});
}

Sizes broadcast_shape(const Sizes& a, const Sizes& b) {
  const auto widened = [rank = std::max(a.rank(), b.rank())](const Sizes& shape) {
    std::vector<Size> sizes(rank - shape.rank(), 1);
    sizes.insert(sizes.end(), shape.begin(), shape.end());
    return shape_from(sizes);
  };
  Sizes result = widened(a);
  check(ops::broadcast(result, widened(b)));
  return result;
}

Value along_axis(Value x, int axis, int rank) {
  while (axis + x.rank() < rank) x = unsqueeze(x, -1);
  return x;
}

Value reverse_axes(Value x) {
  const Axes axes = axes_between(0, x.rank());
  return transpose(x, {axes.rbegin(), axes.rend()});
}

Value slice_at(Value x, int64_t axis, Size index) {
  return squeeze(slice_from(x, axis, index, 1), axis);
}

Value stack(std::vector<Value> parts, int64_t axis) {
  for (Value& part : parts) part = unsqueeze(part, axis);
  return concat(parts, axis);
}

Value tile(Value x, const std::vector<Size>& repeats) {
  if (std::ssize(repeats) != x.rank()) {
    fail("{} repeats do not fit {}", repeats.size(), to_string(x.shape()));
  }
  for (int axis = x.rank(); axis-- > 0;) {
    Sizes shape = x.shape();
    shape[axis] = shape[axis] * repeats[axis];
    const Value rows = unsqueeze(flatten_at(x, axis), 1);
    x = reshape(expand(rows, {rows.size(0), repeats[axis], rows.size(2)}), shape);
  }
  return x;
}

Value depth_to_space(Value x, int64_t block, BlockOrder order) {
  check_blocks(x, block);
  const Size channels = x.size(1) / block / block;
  const Sizes split = order == BlockOrder::BeforeChannels
                          ? Sizes{x.size(0), block, block, channels, x.size(2), x.size(3)}
                          : Sizes{x.size(0), channels, block, block, x.size(2), x.size(3)};
  return reshape(transpose(reshape(x, split), spreading(order)),
                 {x.size(0), channels, x.size(2) * block, x.size(3) * block});
}

Value space_to_depth(Value x, int64_t block, BlockOrder order) {
  check_blocks(x, block);
  const Size height = x.size(2) / block;
  const Size width = x.size(3) / block;
  const Value split = reshape(x, {x.size(0), x.size(1), height, block, width, block});
  return reshape(transpose(split, inverse(spreading(order))),
                 {x.size(0), x.size(1) * block * block, height, width});
}

}  // namespace rt::converter::lower
