#include "converter/lower/indexing.h"

#include <algorithm>
#include <bit>

#include "converter/frontends/parameters.h"
#include "converter/frontends/tflite/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/scatter.h"
#include "converter/lower/selection.h"
#include "converter/lower/shapes.h"

namespace rt::converter::tflite {
namespace {

std::vector<Size> positions(const Call& call, size_t index, size_t count) {
  const Value given = call.stored(index);
  if (given.shape().elements() != static_cast<int64_t>(count)) return call.sizes(index, count);
  return known_positions(given, fmt::format("'{}'", call.tensor(index).name));
}

/// A count of -1 takes the rest.
Value slice_box(const Call& call) {
  Value x = call.input(0);
  const std::vector<Size> starts = positions(call, 1, x.rank());
  const std::vector<Size> counts = call.sizes(2, x.rank());
  for (int i = 0; i < x.rank(); ++i) {
    const Size rest = x.size(i) - starts[i];
    x = counts[i] == -1 && !starts[i].known()
            ? lower::slice_between(x, i, starts[i], x.size(i))
            : lower::slice_from(x, i, starts[i], counts[i] == -1 ? rest : counts[i]);
  }
  return x;
}

/// Python's subscript. Bit i of a mask tells what kind entry i is, or which end it leaves out.
Value strided_slice(const Call& call) {
  const auto options = call.options<file::StridedSliceOptionsT>();
  const std::vector<int64_t> steps = call.numbers(3);
  const std::vector<Size> starts = positions(call, 1, steps.size());
  const std::vector<Size> ends = positions(call, 2, steps.size());
  if (steps.size() > 2 * kMaxRank) fail("it has {} subscripts, which is too many", steps.size());
  const auto count = static_cast<int>(steps.size());
  Value x = call.input(0);
  int axis = 0;
  for (int i = 0; i < count; ++i) {
    const auto in = [i](int mask) { return (mask >> i & 1) != 0; };
    if (in(options.ellipsis_mask)) {
      const int later = count - 1 - i;
      const auto added = static_cast<unsigned>(options.new_axis_mask) >> (i + 1);
      axis = x.rank() - later + std::popcount(added & ((1U << later) - 1));
    } else if (in(options.new_axis_mask)) {
      x = unsqueeze(x, axis++);
    } else if (in(options.shrink_axis_mask)) {
      const Size start = in(options.begin_mask) ? 0 : starts[i];
      x = lower::slice_at(x, axis, start + is_less(start, 0) * x.size(axis));
    } else {
      const bool forward = steps[i] > 0;
      const Size start = in(options.begin_mask) ? Size(forward ? 0 : -1) : starts[i];
      Size end = ends[i];
      if (options.offset) end = end + lower::slice_position(start, x.size(axis), steps[i]);
      if (in(options.end_mask)) end = forward ? x.size(axis) : -1 - x.size(axis);
      x = lower::slice_between(x, axis++, start, end, steps[i]);
    }
  }
  return x;
}

struct Margins {
  std::vector<Size> before, after;
};

Margins margins(const Call& call, Value x) {
  const std::vector<Size> pairs = call.sizes(1, 2 * x.shape().rank());
  Margins result;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    result.before.push_back(pairs[i]);
    result.after.push_back(pairs[i + 1]);
  }
  return result;
}

Value pad_with_constant(const Call& call) {
  const Value x = call.input(0);
  const auto [before, after] = margins(call, x);
  return pad(x, before, after, call.has(2) ? call.input(2) : scalar_like(x, 0));
}

Value mirror_pad(const Call& call) {
  Value x = call.input(0);
  const auto [before, after] = margins(call, x);
  if (call.options<file::MirrorPadOptionsT>().mode == file::MirrorPadMode::REFLECT) {
    return lower::pad_or_crop(x, before, after, lower::PadMode::Reflect);
  }
  for (int i = 0; i < x.rank(); ++i) {
    if (before[i] == 0 && after[i] == 0) continue;
    x = concat({lower::flip(slice(x, i, 0, before[i]), i), x,
                lower::flip(slice(x, i, x.size(i) - after[i], after[i]), i)},
               i);
  }
  return x;
}

Value reverse(const Call& call) {
  const Value x = call.input(0);
  return lower::flip_axes(x, lower::normalize_axes(call.numbers(1), x.rank()));
}

Value gather_along(const Call& call) {
  const auto options = call.options<file::GatherOptionsT>();
  const Value x = call.input(0);
  const Value indices = call.stored(1);
  if (options.batch_dims == 0) return gather(x, indices, options.axis);
  const int axis = normalize_axis(options.axis, x.rank());
  const int batch = options.batch_dims + (options.batch_dims < 0 ? indices.rank() : 0);
  if (batch < 0 || batch > axis || batch > indices.rank()) {
    fail("{} batch axes do not fit axis {} and the indices", options.batch_dims, axis);
  }
  Value y = lower::gather_nd(move_axis(x, axis, batch), unsqueeze(indices, -1), batch);
  // The axes between the batch and `axis` go back in front of those of the indices.
  for (int i = 0; i < axis - batch; ++i) y = move_axis(y, indices.rank() + i, batch + i);
  return y;
}

/// A quantized table stays in bytes, and only the rows that are looked up become floats.
Value embedding_lookup(const Call& call) {
  const Tensor& table = call.tensor(1);
  const Value indices = call.stored(0);
  const Value rows = gather(call.stored(1), indices, 0);
  if (!is_quantized(table) || table.quantization->scale.size() == 1) {
    return real_numbers(table, rows);
  }
  if (table.quantization->quantized_dimension != 0) return gather(call.input(1), indices, 0);
  const auto of_rows = [&](const auto& numbers) {
    const Value all = call.graph().constant(Constant({std::ssize(numbers)}, numbers));
    return lower::along_axis(gather(cast(all, DType::Float32), indices, 0), 0, rows.rank());
  };
  const Value whole = cast(rows, DType::Float32);
  const std::vector<int64_t>& zeros = table.quantization->zero_point;
  const bool symmetric = std::ranges::count(zeros, 0) == std::ssize(zeros);
  return (symmetric ? whole : whole - of_rows(zeros)) * of_rows(table.quantization->scale);
}

/// A negative index sets nothing.
Value one_hot(const Call& call) {
  const Value indices = cast(call.stored(0), DType::Int64);
  const int rank = indices.rank() + 1;
  const int axis = normalize_axis(call.options<file::OneHotOptionsT>().axis, rank);
  const Value places = lower::positions(call.graph(), call.sizes(1, 1)[0], axis, rank);
  return select(lower::equal(unsqueeze(indices, axis), places), call.input(2), call.input(3));
}

Value scatter_into_zeros(const Call& call) {
  const Value updates = call.input(1);
  return lower::scatter_nd(expand(scalar_like(updates, 0), shape_from(call.sizes(2))),
                           call.stored(0), updates, BinaryFunction::Add);
}

}  // namespace

Operators indexing_operators() {
  return {
      {"EMBEDDING_LOOKUP", embedding_lookup, 6},
      {"GATHER", gather_along, 8},
      {"GATHER_ND", +[](const Call& c) { return lower::gather_nd(c.input(0), c.stored(1), 0); }, 6},
      {"MIRROR_PAD", mirror_pad, 3},
      {"ONE_HOT", one_hot},
      {"PAD", pad_with_constant, 6},
      {"PADV2", pad_with_constant, 6},
      {"REVERSE_V2", reverse, 4},
      {"SCATTER_ND", scatter_into_zeros},
      {"SLICE", slice_box, 8},
      {"STRIDED_SLICE", strided_slice, 8},
      {"WHERE", +[](const Call& c) { return lower::reverse_axes(lower::nonzero(c.input(0))); }, 2},
  };
}

}  // namespace rt::converter::tflite
