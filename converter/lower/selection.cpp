#include "converter/lower/selection.h"

#include <algorithm>
#include <cmath>

#include "converter/error.h"
#include "converter/ir/data_dimensions.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/reductions.h"
#include "converter/lower/scatter.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

/// Each column costs a sort.
constexpr int64_t kMaxSortedColumns = 256;

Value ascending_order(Value x) { return top_k(x, x.size(0), 0, false).indices; }

/// The stable order of a matrix's rows, in which the first column counts most.
Value row_order(Value rows) {
  const Size columns = rows.size(1);
  if (!columns.known() || columns.value() > kMaxSortedColumns) {
    fail("entries of {} elements cannot be compared; they need a fixed size of at most {}",
         to_string(columns), kMaxSortedColumns);
  }
  Value order = iota(rows.graph(), rows.size(0));
  for (int64_t i = columns.value(); i-- > 0;) {
    order = gather(order, ascending_order(gather(slice_at(rows, 1, i), order, 0)), 0);
  }
  return order;
}

/// The vector that has values[i] at order[i], for a permutation `order`.
Value unpermuted(Value values, Value order) { return index_put(values, {order}, values); }

}  // namespace

Value trim(Value x, Value count) {
  count = cast(reshape(count, {}), DType::Int64);
  if (count.contents()) return slice(x, 0, 0, count.contents()->front());
  Algebra& algebra = *x.graph().algebra();
  const int64_t most = std::min(range_of(x.size(0)).max, ops::kMaxSize);
  const std::string name = fmt::format("{}{}", kCountPrefix, count.id());
  const Size size = algebra.add_dimension(name, {0, most});
  if (size.known()) return x;
  const auto& dimensions = algebra.dimensions();
  const auto own = std::ranges::find_if(
      dimensions, [&](const Dimension& d) { return d.name == name && d.range.max == most; });
  return x.graph().add({.op = Op::Trim,
                        .inputs = {x, count},
                        .attributes = {.dimension = static_cast<int>(own - dimensions.begin())},
                        .sizes = {size}});
}

Ranked top_k(Value x, Size k, int64_t axis, bool largest) {
  const std::vector<Value> results =
      x.graph().add_node({.op = Op::TopK,
                          .inputs = {move_axis(x, axis, -1)},
                          .attributes = {.reduction = largest ? Reduction::Max : Reduction::Min},
                          .sizes = {k}});
  return {move_axis(results[0], -1, axis), move_axis(results[1], -1, axis)};
}

Value nonzero_positions(Value x) {
  // Exporters take the positions of a tensor of ones in place of a range.
  const Node* fill = x.from(Op::Expand);
  if (const std::optional<double> all = uniform_value(fill != nullptr ? fill->inputs[0] : x)) {
    return iota(x.graph(), *all != 0 ? x.shape().elements() : 0);
  }
  const Value flags = reshape(cast(x, DType::Bool), {x.shape().elements()});
  const std::vector<Value> found = x.graph().add_node({.op = Op::NonZero, .inputs = {flags}});
  return trim(found[0], found[1]);
}

Value nonzero(Value x) {
  const Value flat = unsqueeze(nonzero_positions(x), 0);
  if (x.rank() <= 1) return slice(flat, 0, 0, x.rank());
  std::vector<Size> strides(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) strides[axis] = x.shape().elements(axis + 1);
  const auto column = [&](const std::vector<Size>& sizes) {
    return unsqueeze(size_vector(x.graph(), sizes), 1);
  };
  return binary(BinaryFunction::Rem, flat / column(strides),
                column({x.shape().begin(), x.shape().end()}));
}

Value compress(Value x, Value condition, int64_t axis) {
  if (condition.rank() != 1) {
    fail("the condition must be a vector, not {}", to_string(condition.shape()));
  }
  condition = slice(condition, 0, 0, min(condition.size(0), x.size(axis)));
  return gather(x, nonzero_positions(condition), axis);
}

Distinct unique(Value x, int64_t axis, bool sorted) {
  Graph& graph = x.graph();
  const Value rows = flatten_at(move_axis(x, axis, 0), 1);
  const Value order = row_order(rows);
  const Value zero = size_scalar(graph, 0);
  const Value place = iota(graph, rows.size(0));
  const Value previous = gather(order, maximum(place - 1, zero), 0);
  const Value same = equal(gather(rows, order, 0), gather(rows, previous, 0));
  const Value repeats = reduce(Reduction::Min, cast(same, DType::Int64), {1}, false);
  // 1 where a run of equal rows starts.
  const Value starts = 1 - minimum(repeats, place);
  const Value run = scan(starts, 0, {}) - 1;

  Value first = compress(order, starts, 0);
  Value inverse = unpermuted(run, order);
  if (!sorted) {
    const Ranked by_place = top_k(first, first.size(0), 0, false);
    first = by_place.values;
    inverse = gather(unpermuted(iota(graph, first.size(0)), by_place.indices), inverse, 0);
  }
  const Value counts =
      index_put(expand(zero, first.shape()), {inverse}, size_scalar(graph, 1), BinaryFunction::Add);
  return {gather(x, first, axis), first, inverse, counts};
}

Value corners_of(Value boxes) {
  const std::vector<Value> parts = split(boxes, -1, {2, 2});
  const Value half = relu(parts[1]) * 0.5;
  return concat({parts[0] - half, parts[0] + half}, -1);
}

Value non_max_suppression(Value boxes, Value scores, Size most, Value overlap, Value threshold) {
  const std::vector<Value> found = boxes.graph().add_node(
      {.op = Op::NonMaxSuppression,
       .inputs = {boxes, scores, reshape(overlap, {}),
                  threshold ? reshape(threshold, {}) : scalar_like(scores, NAN)},
       .sizes = {min(max(most, 0), scores.size(-1))}});
  return trim(found[0], found[1]);
}

}  // namespace rt::converter::lower
