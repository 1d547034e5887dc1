#include "converter/quantize/patch_rows.h"

#include <algorithm>

#include "converter/ir/build.h"
#include "converter/lower/patches.h"

namespace rt::converter {
namespace {

/// The rows may have this many times the elements of the input and the result together.
constexpr double kMostGrowth = 2;
/// Or they may have this many elements, in a layer with too much work for a microcontroller.
constexpr double kFewElements = 1 << 22;
constexpr double kMuchWork = 1 << 24;

double number(Size size) { return static_cast<double>(at_largest(size)); }

bool is_padded(const Node& conv) {
  return std::ranges::any_of(conv.sizes, [](Size padding) { return padding != 0; });
}

Value gather_rows(const Node& conv) {
  Value x = conv.inputs[0];
  Graph& graph = x.graph();
  const Sizes& y = conv.outputs[0].shape();
  const std::vector<Size>& padding = conv.sizes;
  if (is_padded(conv)) {
    x = pad(x, {0, padding[0], padding[1], 0}, {0, padding[2], padding[3], 0}, scalar_like(x, 0));
  }
  const Attributes& attributes = conv.attributes;
  const auto taps = [&](size_t axis) {
    const lower::WindowAxis window = {attributes.window[axis], attributes.strides[axis],
                                      attributes.dilations[axis], 0, 0};
    return lower::tap_positions(graph, window, y[1 + axis]);
  };
  const Value lines = reshape(taps(0), {y[1], 1, attributes.window[0], 1});
  const Value columns = reshape(taps(1), {1, y[2], 1, attributes.window[1]});
  const Value places = cast(lines * size_scalar(graph, x.size(2)) + columns, DType::Int32);
  const Value pixels = reshape(x, {x.size(0), x.size(1) * x.size(2), x.size(3)});
  return reshape(gather(pixels, places, 1), {y[0], y[1], y[2], conv.inputs[1].size(-1)});
}

}  // namespace

bool is_pointwise(const Node& node) {
  const std::vector<int32_t> ones = {1, 1};
  return node.op == Op::Conv && node.attributes.window == ones && node.attributes.strides == ones &&
         !is_padded(node);
}

bool has_patch_rows(const Node& node) {
  if (node.op != Op::Conv || node.inputs[1].size(0) != 1) return false;
  const Sizes& y = node.outputs[0].shape();
  const double rows = number(y.elements(0, 3)) * number(node.inputs[1].size(-1));
  const double around = number(node.inputs[0].shape().elements()) + number(y.elements());
  return rows <= kMostGrowth * around || (rows <= kFewElements && rows * number(y[3]) >= kMuchWork);
}

Node on_patch_rows(Node conv) {
  const Value weights = conv.inputs[1];
  if (!is_pointwise(conv)) conv.inputs[0] = gather_rows(conv);
  conv.inputs[1] = reshape(weights, {weights.size(1), weights.size(2)});
  conv.op = Op::Linear;
  conv.sizes.clear();
  conv.attributes.window.clear();
  conv.attributes.strides.clear();
  conv.attributes.dilations.clear();
  return conv;
}

}  // namespace rt::converter
