#include "converter/lower/scatter.h"

#include "converter/error.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

/// For each of the first axes of `updates`, its own positions.
std::vector<Value> own_positions(Value updates, int rank) {
  std::vector<Value> indices(rank);
  for (int i = 0; i < rank; ++i) indices[i] = positions(updates.graph(), updates.size(i), i, rank);
  return indices;
}

}  // namespace

Value index_put(Value x, const std::vector<Value>& indices, Value updates, Combine combine) {
  const int depth = static_cast<int>(indices.size());
  if (depth == 0 || depth > x.rank()) {
    fail("indices for {} axes do not fit {}", depth, to_string(x.shape()));
  }
  // Scatter itself checks the indices of a single axis.
  Value rows =
      depth == 1 ? cast(indices[0], DType::Int64) : checked_positions(indices[0], x.size(0));
  for (int axis = 1; axis < depth; ++axis) {
    rows = rows * size_scalar(x.graph(), x.size(axis)) +
           checked_positions(indices[axis], x.size(axis));
  }
  const auto before_row = [&](Sizes shape) {
    for (int axis = depth; axis < x.rank(); ++axis) shape.push_back(x.size(axis));
    return shape;
  };
  const Size count = rows.shape().elements();
  const Node node = {
      .op = Op::Scatter,
      .inputs = {reshape(x, before_row({x.shape().elements(0, depth)})), reshape(rows, {count}),
                 reshape(expand(updates, before_row(rows.shape())), before_row({count}))},
      .attributes = {.binary = combine.value_or(BinaryFunction::Add),
                     .combine = combine.has_value()}};
  return reshape(x.graph().add(node), x.shape());
}

Value scatter_elements(Value x, Value indices, Value updates, int64_t axis, Combine combine) {
  if (indices.rank() != x.rank() || !may_equal(indices.shape(), updates.shape())) {
    fail("indices {} and updates {} do not fit {}", to_string(indices.shape()),
         to_string(updates.shape()), to_string(x.shape()));
  }
  std::vector<Value> all = own_positions(indices, x.rank());
  all[normalize_axis(axis, x.rank())] = indices;
  return index_put(x, all, updates, combine);
}

Value scatter_nd(Value x, Value indices, Value updates, Combine combine) {
  const Size depth = indices.size(-1);
  if (!depth.known() || depth.value() > x.rank()) {
    fail("indices {} do not fit {}", to_string(indices.shape()), to_string(x.shape()));
  }
  std::vector<Value> all(depth.value());
  for (int i = 0; i < depth.value(); ++i) all[i] = slice_at(indices, -1, i);
  return index_put(x, all, updates, combine);
}

Value update_slice(Value x, Value update, const std::vector<Value>& starts) {
  if (update.rank() != x.rank()) fail("the update must have the rank of the operand");
  Graph& graph = x.graph();
  int depth = x.rank();
  while (depth > 0 && update.size(depth - 1) == x.size(depth - 1)) --depth;
  if (depth == 0) return update;
  std::vector<Value> indices = own_positions(update, depth);
  for (int axis = 0; axis < depth; ++axis) {
    const Size last = x.size(axis) - update.size(axis);
    if (last == 0) continue;
    const Value start = cast(reshape(starts[axis], {}), DType::Int64);
    indices[axis] = indices[axis] + clip(start, size_scalar(graph, 0), size_scalar(graph, last));
  }
  return index_put(x, indices, update);
}

Value write_from(Value x, Value updates, Value starts, int64_t axis, bool wrap) {
  const int chosen = normalize_axis(axis, x.rank());
  if (chosen == 0) fail("the axis to write along cannot be that of the batch");
  std::vector<Value> indices = own_positions(updates, chosen + 1);
  Value& along = indices.back();
  along = along + gather(cast(starts, DType::Int64), indices.front(), 0);
  if (wrap) along = floor_mod(along, size_scalar(x.graph(), x.size(chosen)));
  return index_put(x, indices, updates);
}

}  // namespace rt::converter::lower
