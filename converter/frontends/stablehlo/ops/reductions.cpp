// What a reduction combines with is a region. The common ones become Reduce and Pool; any other is
// inlined on whole tensors.
#include "converter/lower/reductions.h"

#include <algorithm>
#include <cmath>

#include "converter/error.h"
#include "converter/frontends/stablehlo/literals.h"
#include "converter/frontends/stablehlo/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/normalization.h"
#include "converter/lower/shapes.h"
#include "converter/lower/window.h"

namespace rt::converter::stablehlo {
namespace {

/// A window of up to this many taps is combined in their order, and a larger one by doubling.
constexpr int64_t kMaxTapsInOrder = 64;

Reduction reduction_of(BinaryFunction function) {
  if (function == BinaryFunction::Add) return Reduction::Sum;
  if (function == BinaryFunction::Mul) return Reduction::Product;
  return function == BinaryFunction::Max ? Reduction::Max : Reduction::Min;
}

/// Whether combining with `initial` changes nothing. That is what reducing no elements gives.
bool is_neutral(Value initial, Reduction reduction) {
  const Value nothing = initial.graph().constant(Constant(initial.dtype(), {0}));
  return uniform_value(lower::equal(initial, reduce(reduction, nothing, {0}, false))) == 1;
}

/// The operands are some tensors, and then an initial value for each.
struct Operands {
  explicit Operands(const Call& call) {
    const size_t count = std::max<size_t>(call.operands.size() / 2, 1);
    for (size_t i = 0; i < count; ++i) {
      data.emplace_back(cast(call.input(i), call.dtype(i)));
      initial.emplace_back(reshape(cast(call.input(count + i), call.dtype(i)), {}));
    }
  }
  Tensors data, initial;
};

Tensors combine(const Call& call, Tensors left, const Tensors& right) {
  left.insert(left.end(), right.begin(), right.end());
  Tensors results = call.run(left);
  if (results.size() != right.size()) fail("its region must give a result for each operand");
  for (size_t i = 0; i < right.size(); ++i) results[i] = {results[i].narrow, right[i].shape};
  return results;
}

Tensors sliced(Tensors all, int axis, Size start, Size count, int64_t step = 1) {
  for (Tensor& x : all) x = slice(x.whole(), axis, start, count, static_cast<int>(step));
  return all;
}

Size window_count(Size size, const lower::WindowAxis& axis) {
  return (size - axis.reach()) / axis.stride + 1;
}

/// Each round doubles the taps that `runs` covers, and the bits of the window's size pick runs.
Tensors fold_by_doubling(const Call& call, Tensors runs, int axis,
                         const lower::WindowAxis& window) {
  const Size count = window_count(runs[0].shape[axis], window);
  Tensors total;
  Size start = 0;
  for (int64_t length = 1;; length *= 2) {
    const Size reach = length * window.dilation;
    if ((window.taps & length) != 0) {
      const Tensors part = sliced(runs, axis, start, count, window.stride);
      total = total.empty() ? part : combine(call, total, part);
      start = start + reach;
    }
    if (2 * length > window.taps) return total;
    const Size left = runs[0].shape[axis] - reach;
    runs = combine(call, sliced(runs, axis, 0, left), sliced(runs, axis, reach, left));
  }
}

Tensors fold_in_order(const Call& call, Tensors total, const Tensors& data,
                      const lower::Window& window, int axis = 0) {
  if (axis == std::ssize(window)) return combine(call, total, data);
  const lower::WindowAxis& own = window[axis];
  const Size count = window_count(data[0].shape[axis], own);
  for (int64_t tap = 0; tap < own.taps; ++tap) {
    const Tensors part = sliced(data, axis, tap * own.dilation, count, own.stride);
    total = fold_in_order(call, total, part, window, axis + 1);
  }
  return total;
}

/// With an entry for every axis, whose padding has been applied.
Tensors fold_windows(const Call& call, Operands in, const lower::Window& window) {
  double taps = 1;
  for (const lower::WindowAxis& axis : window) taps *= static_cast<double>(axis.taps);
  if (taps <= kMaxTapsInOrder) return fold_in_order(call, in.initial, in.data, window);
  for (int axis = 0; axis < std::ssize(window); ++axis) {
    in.data = fold_by_doubling(call, in.data, axis, window[axis]);
  }
  return combine(call, in.initial, in.data);
}

/// ArgMax or ArgMin, if the second operand counts along the axis and the region agrees.
Tensors reduce_to_index(const Call& call, const Operands& in, int axis) {
  const Value x = in.data[0].whole();
  const Value counted = call.tensor(1).narrow;
  if (counted !=
      cast(lower::positions(call.graph(), x.size(axis), axis, x.rank()), call.dtype(1))) {
    return {};
  }
  const std::optional<Reduction> index = index_combiner(call);
  if (!index) return {};
  const Reduction extreme = index == Reduction::ArgMax ? Reduction::Max : Reduction::Min;
  const Tensors best = {reduce(extreme, x, {axis}, false),
                        cast(reduce(*index, x, {axis}, false), call.dtype(1))};
  const bool neutral =
      is_neutral(in.initial[0].narrow, extreme) && uniform_value(in.initial[1].narrow) == 0;
  return neutral ? best : combine(call, in.initial, best);
}

Tensors reduce_axes(const Call& call) {
  const Operands in(call);
  const Value x = in.data[0].whole();
  const Axes axes = call.axes({"dimensions"}, x.rank());
  const Sizes kept = sizes_along(x.shape(), other_axes(axes, x.rank()));
  Tensors results;
  if (sizes_along(x.shape(), axes).elements() == 0) {
    for (const Tensor& initial : in.initial) results.emplace_back(initial.narrow, kept);
    return results;
  }
  if (const auto function = simple_combiner(call.region(), x.dtype())) {
    const Reduction reduction = reduction_of(*function);
    const Value initial = in.initial[0].narrow;
    const Value y = reduce(reduction, x, axes, false);
    return {is_neutral(initial, reduction) ? y : binary(*function, y, initial)};
  }
  if (in.data.size() == 2 && axes.size() == 1) results = reduce_to_index(call, in, axes[0]);
  if (!results.empty()) return results;

  lower::Window whole(x.rank());
  for (const int axis : axes) {
    if (!x.size(axis).known()) {
      fail("with this region, axis {} must be fixed by --dim NAME=N", axis);
    }
    whole[axis].taps = x.size(axis).value();
  }
  results = fold_windows(call, in, whole);
  for (Tensor& result : results) result = reshape(result.whole(), kept);
  return results;
}

bool is_idle(const lower::WindowAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
}

/// A running sum or product, if the window covers one whole axis up to, or from, each element.
Value as_scan(Value x, const lower::Window& window, Reduction reduction) {
  const auto active = std::ranges::find_if_not(window, is_idle);
  if (active == window.end() || !std::all_of(active + 1, window.end(), is_idle)) return {};
  const auto axis = static_cast<int>(active - window.begin());
  const bool runs = active->taps > kMaxTapsInOrder && x.size(axis) == active->taps &&
                    active->stride == 1 && active->dilation == 1 &&
                    active->before + active->after == active->taps - 1 &&
                    (active->before == 0 || active->after == 0);
  const bool scans = reduction == Reduction::Sum || reduction == Reduction::Product;
  return runs && scans
             ? lower::scan(x, axis, {.reduction = reduction, .reverse = active->before == 0})
             : Value();
}

/// A pool, if the window leaves alone a first axis for the batch and a second or last for channels.
Value as_pool(Value x, lower::Window window, Reduction reduction) {
  const auto overlaps = [](const lower::WindowAxis& axis) {
    const auto fits = [&](Size added) { return added.value() >= 0 && added.value() < axis.taps; };
    return fits(axis.before) && fits(axis.after);
  };
  if (x.dtype() != DType::Float32 || x.rank() < 3 || !is_idle(window[0]) ||
      (reduction != Reduction::Max && reduction != Reduction::Sum) ||
      !std::ranges::all_of(window, overlaps)) {
    return {};
  }
  const int channels = is_idle(window.back()) ? x.rank() - 1 : 1;
  if (!is_idle(window[channels])) return {};
  window.erase(window.begin() + channels);
  window.erase(window.begin());
  x = move_axis(x, channels, 1);
  x = reduction == Reduction::Max ? lower::pool(x, window, {}) : lower::sum_pool(x, window, false);
  return move_axis(x, 1, channels);
}

Tensors reduce_window(const Call& call) {
  Operands in(call);
  const Value x = in.data[0].whole();
  const auto rank = static_cast<size_t>(x.rank());
  const Integers taps = call.integers({"window_dimensions"}, rank, 1);
  const Integers strides = call.integers({"window_strides"}, rank, 1);
  const Integers dilations = call.integers({"window_dilations"}, rank, 1);
  const Integers spacing = call.integers({"base_dilations"}, rank, 1);
  const Integers padding = call.integers({"padding"}, 2 * rank, 0);
  lower::Window window;
  std::vector<Size> before;
  std::vector<Size> after;
  std::vector<Size> gaps;
  for (size_t i = 0; i < rank; ++i) {
    if (std::min({taps[i], strides[i], dilations[i], spacing[i]}) < 1) {
      fail("the sizes, strides and dilations of its window must be positive");
    }
    window.push_back({taps[i], strides[i], dilations[i], before.emplace_back(padding[2 * i]),
                      after.emplace_back(padding[2 * i + 1])});
    gaps.emplace_back(spacing[i] - 1);
  }

  const auto function = simple_combiner(call.region(), x.dtype());
  if (function && spacing == Integers(rank, 1) &&
      is_neutral(in.initial[0].narrow, reduction_of(*function))) {
    if (const Value y = as_scan(x, window, reduction_of(*function))) return {y};
    if (const Value y = as_pool(x, window, reduction_of(*function))) return {y};
  }
  for (size_t i = 0; i < in.data.size(); ++i) {
    in.data[i] = pad_with_interior(in.data[i].whole(), in.initial[i].narrow, before, after, gaps);
  }
  return fold_windows(call, in, window);
}

float epsilon_of(const Call& call) {
  return static_cast<float>(real_of(call.attribute({"epsilon"}).text, DType::Float32));
}

Tensor batch_norm_inference(const Call& call) {
  const int axis = call.axis({"feature_index"}, call.tensor(0).narrow.rank());
  // A leading axis gives even a vector a second one for the channels.
  const Value x = move_axis(unsqueeze(call.input(0), 0), axis + 1, 1);
  const Value y = lower::batch_norm(x, call.input(1), call.input(2), call.input(3), call.input(4),
                                    epsilon_of(call));
  return squeeze(move_axis(y, 1, axis + 1), 0);
}

/// A layer norm of each feature, which is also how litert-torch writes a layer norm.
Tensors batch_norm_training(const Call& call) {
  const int axis = call.axis({"feature_index"}, call.tensor(0).narrow.rank());
  const Value x = move_axis(call.input(0), axis, 0);
  const Value rows = lower::flatten_at(x, 1);
  Value y = layer_norm(rows, -1, {}, {}, epsilon_of(call)) * unsqueeze(call.tensor(1).narrow, 1);
  const Value offset = call.tensor(2).narrow;
  if (uniform_value(offset) != 0) y = y + unsqueeze(offset, 1);
  return {move_axis(reshape(y, x.shape()), 0, axis), reduce(Reduction::Mean, rows, {1}, false),
          squeeze(lower::variance(rows, {1}), 1)};
}

}  // namespace

std::optional<BinaryFunction> simple_combiner(const Region& region, DType dtype) {
  const std::vector<Operation>& body = region.operations;
  if (region.arguments.size() != 2 || body.size() != 2 || body[0].operands.size() != 2 ||
      body[0].results.size() != 1 || body[1].operands.size() != 1 ||
      body[1].operands[0].text != body[0].results[0].text ||
      !std::ranges::is_permutation(body[0].operands, region.arguments, {}, &Name::text,
                                   &Argument::name)) {
    return std::nullopt;
  }
  const std::string_view name = body[0].name;
  const bool logical = dtype == DType::Bool;
  if (name == "maximum" || (logical && (name == "or" || name == "add"))) return BinaryFunction::Max;
  if (name == "minimum" || (logical && (name == "and" || name == "multiply"))) {
    return BinaryFunction::Min;
  }
  if (name == "add") return BinaryFunction::Add;
  if (name == "multiply") return BinaryFunction::Mul;
  return std::nullopt;
}

Operators reduction_operators() {
  return {{"reduce", reduce_axes},
          {"reduce_window", reduce_window},
          {"batch_norm_inference", batch_norm_inference},
          {"batch_norm_training", batch_norm_training}};
}

}  // namespace rt::converter::stablehlo
