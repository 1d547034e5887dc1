#include <algorithm>

#include "converter/error.h"
#include "converter/frontends/stablehlo/literals.h"
#include "converter/frontends/stablehlo/operators.h"
#include "converter/lower/indexing.h"
#include "converter/lower/shapes.h"
#include "converter/lower/transposed_convolution.h"

namespace rt::converter::stablehlo {
namespace {

/// These allow a product to be less exact than float32.
constexpr Inert kPrecision = {"precision precision_config algorithm"};

/// In the type in which the products are added up, which for Bool must be able to count.
Value factor(const Call& call, size_t index) {
  return cast(call.input(index), call.dtype() == DType::Bool ? DType::Int32 : call.dtype());
}

struct Side {
  Value x;
  Axes batch, summed;

  Axes kept() const { return other_axes(joined(batch, summed), x.rank()); }
  /// As [batch..., rows, columns].
  Value matrices(const Axes& rows, const Axes& columns) const {
    if (!rows.empty() && !columns.empty() && std::ranges::max(columns) < std::ranges::min(rows)) {
      // Merging first leaves a plain transposed matrix, which the passes can see through.
      return move_axis(matrices(columns, rows), -1, -2);
    }
    Sizes shape = sizes_along(x.shape(), batch);
    shape.push_back(sizes_along(x.shape(), rows).elements());
    shape.push_back(sizes_along(x.shape(), columns).elements());
    return reshape(transpose(x, joined(joined(batch, rows), columns)), shape);
  }
};

/// Gives the batch axes, then those that a keeps, then those that b keeps.
Value contract(const Side& a, const Side& b) {
  if (a.batch.size() != b.batch.size()) fail("its operands have different batch axes");
  Sizes shape = sizes_along(a.x.shape(), joined(a.batch, a.kept()));
  const int end_of_a = static_cast<int>(shape.rank());
  for (const int axis : b.kept()) shape.push_back(b.x.size(axis));
  if (a.x.constant() != nullptr && b.x.constant() == nullptr) {
    // Weights can be packed only on the right.
    const Value swapped = contract(b, a);
    const int batch = static_cast<int>(a.batch.size());
    const int split = swapped.rank() - (end_of_a - batch);
    return transpose(swapped, joined(joined(lower::axes_between(0, batch),
                                            lower::axes_between(split, swapped.rank())),
                                     lower::axes_between(batch, split)));
  }
  // Without a batch the rows keep their axes, so that nothing stands between two layers.
  const bool layer = a.batch.empty() && a.summed.size() == 1 && b.x.constant() != nullptr;
  const Value left =
      layer ? transpose(a.x, joined(a.kept(), a.summed)) : a.matrices(a.kept(), a.summed);
  return reshape(matmul(left, b.matrices(b.summed, b.kept())), shape);
}

Tensor dot_general(const Call& call) {
  const auto side = [&](size_t index) {
    const Value x = factor(call, index);
    const auto axes = [&](std::string_view role) {
      const Attribute* pair = call.find({fmt::format("{}_dims", role)});
      if (pair != nullptr && pair->items.size() == 2) {
        return Call::checked_axes(call.integers(pair->items[index]), x.rank());
      }
      return call.axes({fmt::format("{}_{}_dimensions", index == 0 ? "lhs" : "rhs", role)},
                       x.rank());
    };
    return Side{x, axes("batching"), axes("contracting")};
  };
  return cast(contract(side(0), side(1)), call.dtype());
}

Tensor dot(const Call& call) {
  return cast(matmul(factor(call, 0), factor(call, 1)), call.dtype());
}

/// The transpose that brings a layout such as [b, 0, 1, f] to [first, second, 0, 1].
Axes canonical_order(const Attribute& layout, std::string_view first, std::string_view second,
                     int rank) {
  Integers places;
  for (const Attribute& axis : layout.items) {
    const bool named = axis.text == first || axis.text == second;
    places.push_back(named ? int64_t{axis.text == second}
                           : std::min<int64_t>(integer_of(axis.text), rank) + 2);
  }
  if (std::ssize(places) != rank || rank < 2) fail("a layout does not fit rank {}", rank);
  return inverse(Call::checked_axes(places, rank));
}

/// A convolution whose input has zeros between its elements is a transposed one, which skips them.
Value convolve_dilated_input(Value x, Value weights, const lower::Window& window,
                             const Integers& gaps, int64_t groups) {
  lower::Window transposed = window;
  for (int i = 0; i < std::ssize(window); ++i) {
    weights = lower::flip(weights, i + 2);
    transposed[i].stride = gaps[i];
    transposed[i].before = window[i].reach() - 1 - window[i].before;
    transposed[i].after = window[i].reach() - 1 - window[i].after;
  }
  Sizes shape = weights.shape();
  const Size filters = shape[0] / groups;
  weights = move_axis(reshape(weights, {groups, filters, shape[1], shape.elements(2)}), 1, 2);
  shape[0] = shape[1] * groups;
  shape[1] = filters;
  Value y = lower::transposed_convolution(x, reshape(weights, shape), {}, transposed, groups);
  for (int i = 0; i < std::ssize(window); ++i) {
    y = lower::slice_between(y, i + 2, 0, y.size(i + 2), window[i].stride);
  }
  return y;
}

Value convolve(Value x, Value weights, lower::Window window, const Integers& gaps, int64_t groups) {
  if (window.empty()) {
    return squeeze(convolve(unsqueeze(x, 2), unsqueeze(weights, 2), lower::Window(1), {1}, groups),
                   2);
  }
  lower::check_window(x, window);
  if (std::ranges::any_of(gaps, [](int64_t gap) { return gap != 1; })) {
    return convolve_dilated_input(x, weights, window, gaps, groups);
  }
  std::vector<Size> before(2);
  std::vector<Size> after(2);
  for (lower::WindowAxis& axis : window) {
    before.push_back(min(axis.before, 0));
    after.push_back(min(axis.after, 0));
    axis.before = max(axis.before, 0);
    axis.after = max(axis.after, 0);
  }
  x = lower::pad_or_crop(x, before, after, lower::PadMode::Constant);
  return lower::convolution(x, weights, {}, window, groups);
}

Tensor convolution(const Call& call) {
  const Attribute* layouts = &call.attribute({"dim_numbers", "dimension_numbers"});
  if (layouts->items.size() == 1) layouts = layouts->items.data();
  if (layouts->items.size() != 3) fail("its layout must be written as [...]x[...]->[...]");
  const int rank = call.tensor(0).narrow.rank();
  Value x = transpose(factor(call, 0), canonical_order(layouts->items[0], "b", "f", rank));
  Value weights = transpose(factor(call, 1), canonical_order(layouts->items[1], "o", "i", rank));

  const auto count = static_cast<size_t>(rank - 2);
  const Integers strides = call.integers({"stride", "window_strides"}, count, 1);
  const Integers dilations = call.integers({"rhs_dilate", "rhs_dilation"}, count, 1);
  const Integers reversed = call.integers({"reverse", "window_reversal"}, count, 0);
  const Integers given = call.integers({"pad", "padding"}, 2 * count, 0);
  const std::vector<Size> padding =
      call.operands.size() > 2 ? call.sizes(2) : std::vector<Size>(given.begin(), given.end());
  if (padding.size() != 2 * count) fail("it needs padding for both ends of {} axes", count);
  lower::Window window;
  for (size_t i = 0; i < count; ++i) {
    const Size taps = weights.shape()[i + 2];
    if (!taps.known()) fail("the size of its window must be fixed; use --dim NAME=N");
    window.push_back({taps.value(), strides[i], dilations[i], padding[2 * i], padding[2 * i + 1]});
    if (reversed[i] != 0) weights = lower::flip(weights, static_cast<int>(i) + 2);
  }

  const int64_t batch_groups = call.integer({"batch_group_count"}, 1);
  const int64_t feature_groups = call.integer({"feature_group_count"}, 1);
  for (const int64_t groups : {batch_groups, feature_groups}) {
    if (groups < 1 || groups > INT32_MAX) fail("it cannot have {} groups", groups);
  }
  if (batch_groups > 1) {
    // Each part of the batch has its own filters, just as a group of channels has.
    Sizes shape = x.shape();
    shape[0] = shape[0] / batch_groups;
    x = move_axis(reshape(x, {batch_groups, shape[0], shape.elements(1)}), 0, 1);
    shape[1] = shape[1] * batch_groups;
    x = reshape(x, shape);
  }
  const Value y =
      convolve(x, weights, window, call.integers({"lhs_dilate", "lhs_dilation"}, count, 1),
               batch_groups * feature_groups);
  return cast(transpose(y, inverse(canonical_order(layouts->items[2], "b", "f", rank))),
              call.dtype());
}

}  // namespace

Operators product_operators() {
  return {{"dot", dot, kPrecision},
          {"dot_general", dot_general, kPrecision},
          {"convolution", convolution, kPrecision},
          {"dynamic_conv", convolution, kPrecision}};
}

}  // namespace rt::converter::stablehlo
