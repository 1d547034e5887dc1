#include "converter/lower/selection.h"
#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/onnx/window.h"
#include "converter/frontends/parameters.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/scatter.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

/// Input 0, which is flattened unless the node names an axis.
Value input_with_axis(const Call& call) {
  return call.attribute("axis") != nullptr ? call.input(0) : lower::flatten(call.input(0));
}

/// Applies the node's reduction through `scatter(x, updates, combine)`.
template <class Scatter>
Value scatter_reducing(const Call& call, const Scatter& scatter) {
  constexpr std::array<lower::Combine, 5> kFunctions = {std::nullopt, BinaryFunction::Add,
                                                        BinaryFunction::Mul, BinaryFunction::Max,
                                                        BinaryFunction::Min};
  const Value x = call.input(0);
  const Value updates = call.input(2);
  const size_t reduction = call.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (reduction < kFunctions.size()) return scatter(x, updates, kFunctions.at(reduction));

  // The element itself counts toward the mean, and a mean of integers rounds down.
  const DType wide = is_float(x.dtype()) || x.dtype() == DType::UInt64 ? x.dtype() : DType::Int64;
  const Value one = scalar(call.graph(), 1, wide);
  const Value sum = scatter(cast(x, wide), cast(updates, wide), BinaryFunction::Add);
  const Value count =
      scatter(expand(one, x.shape()), expand(one, updates.shape()), BinaryFunction::Add);
  if (is_float(wide)) return sum / count;
  return cast(lower::floor_divide(sum, count), x.dtype());
}

Value compress(const Call& call) {
  return lower::compress(input_with_axis(call), call.input(1), call.integer("axis", 0));
}

Value max_unpool(const Call& call) {
  const Value x = call.input(0);
  const lower::Window window = window_with_taps(call, call.integers("kernel_shape"));
  lower::check_window(x, window);
  Sizes shape = x.shape();
  for (size_t i = 2; const lower::WindowAxis& axis : window) {
    shape[i] = (shape[i] - 1) * axis.stride + axis.reach() - axis.before - axis.after;
    ++i;
  }
  if (call.has(2, "output_shape")) shape = shape_from(call.sizes(2, "output_shape"));
  const Value zeros = expand(scalar_like(x, 0), {shape.elements()});
  return reshape(lower::index_put(zeros, {call.input(1)}, x), shape);
}

Value non_max_suppression(const Call& call) {
  const Value boxes = call.input(0);
  const Value overlap = call.optional_input(3);
  Size most = 0;
  if (const Value given = call.optional_input(2)) {
    // There cannot be more than there are boxes, which bounds a number that the data gives.
    const Value all = size_scalar(call.graph(), boxes.size(1));
    most = given.contents() ? call.size(2, "max_output_boxes_per_class")
                            : known_sizes(lower::clip(reshape(given, {}), scalar_like(all, 0), all),
                                          "its 'max_output_boxes_per_class'")[0];
  }
  return lower::non_max_suppression(
      call.flag("center_point_box") ? lower::corners_of(boxes) : boxes, call.input(1), most,
      overlap ? overlap : scalar(call.graph(), 0), call.optional_input(4));
}

Value scatter_elements(const Call& call) {
  return scatter_reducing(call, [&](Value x, Value updates, lower::Combine combine) {
    return lower::scatter_elements(x, call.input(1), updates, call.integer("axis", 0), combine);
  });
}

Value scatter_nd(const Call& call) {
  return scatter_reducing(call, [&](Value x, Value updates, lower::Combine combine) {
    return lower::scatter_nd(x, call.input(1), updates, combine);
  });
}

Value tensor_scatter(const Call& call) {
  const Value cache = call.input(0);
  const Value starts = call.optional_input(2);
  return lower::write_from(
      cache, call.input(1), starts ? starts : expand(size_scalar(call.graph(), 0), {cache.size(0)}),
      call.integer("axis", -2), call.choice("mode", {"linear", "circular"}) == 1);
}

Values top_k(const Call& call) {
  const auto [values, indices] = lower::top_k(call.input(0), call.size(1, "k"),
                                              call.integer("axis", -1), call.flag("largest", true));
  return {values, indices};
}

Values unique(const Call& call) {
  const auto [values, first, inverse, counts] =
      lower::unique(input_with_axis(call), call.integer("axis", 0), call.flag("sorted", true));
  return {values, first, inverse, counts};
}

}  // namespace

Operators selection_operators() {
  return {
      {"Compress", compress},
      {"MaxUnpool", max_unpool},
      {"NonMaxSuppression", non_max_suppression},
      {"NonZero", direct<lower::nonzero>},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_nd},
      {"TensorScatter", tensor_scatter},
      {"TopK", top_k, Inert{"sorted"}},
      {"Unique", unique},
  };
}

}  // namespace rt::converter::onnx
