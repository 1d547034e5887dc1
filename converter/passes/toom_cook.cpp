// The product of two polynomials follows from its values at as many points as it has coefficients.
// A convolution is the transpose of that algorithm: the filter is evaluated, the inputs go through
// the transposed interpolation, and the products through the transposed evaluation.
//
// The points are the tangents of equally spaced angles, held as (cosine, sine) so that infinity is
// one like any other. The error then grows only by about 1.6 with each point: it is 7e-7 of the
// result for 8 points, and 1.2e-5 for 14.
#include "converter/passes/toom_cook.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "converter/ir/layers.h"
#include "converter/passes/match.h"
#include "runtime/core/ops/conv.h"

namespace rt::converter {
namespace {

struct Point {
  double cosine, sine;

  /// The term of this power, in a polynomial with `count` coefficients.
  double term(int power, int count) const {
    return std::pow(cosine, count - 1 - power) * std::pow(sine, power);
  }
};

Point point_of(int index, ToomCookForm form) {
  // No term is then a rounded zero, which would make denormals of ordinary numbers.
  const double angle = std::numbers::pi * (index + 0.25) / form.points;
  return {std::cos(angle), std::sin(angle)};
}

/// Row i has the coefficients of the polynomial that is 1 at point i, and 0 at the others.
Constant input_transform(ToomCookForm form) {
  std::vector<float> matrix;
  for (int i = 0; i < form.points; ++i) {
    const Point own = point_of(i, form);
    std::vector<double> row = {1};
    for (int j = 0; j < form.points; ++j) {
      if (j == i) continue;
      const Point root = point_of(j, form);
      const double at_own = own.sine * root.cosine - own.cosine * root.sine;
      row.push_back(0);
      for (size_t k = row.size(); k-- > 0;) {
        row[k] = ((k > 0 ? row[k - 1] * root.cosine : 0) - row[k] * root.sine) / at_own;
      }
    }
    for (const double coefficient : row) matrix.push_back(static_cast<float>(coefficient));
  }
  return {{form.points, form.points}, matrix};
}

Constant output_transform(ToomCookForm form, double factor) {
  std::vector<float> matrix;
  for (int k = 0; k < form.outputs; ++k) {
    for (int i = 0; i < form.points; ++i) {
      matrix.push_back(static_cast<float>(factor * point_of(i, form).term(k, form.outputs)));
    }
  }
  return {{form.outputs, form.points}, matrix};
}

}  // namespace

int64_t ToomCookForm::segments(int64_t taps) const {
  if (taps <= reach()) return 1;
  return reach() < outputs ? 0 : 1 + (taps - reach() + outputs - 1) / outputs;
}

bool has_toom_cook_form(const Node& node) {
  if (node.op != Op::Conv || !is_layer(node) || node.input(ops::conv::kInputTransform)) {
    return false;
  }
  const Attributes& attributes = node.attributes;
  const Value weights = node.inputs[1];
  return weights.dtype() == DType::Float32 && weights.size(0) == 1 && attributes.window[0] == 1 &&
         attributes.window[1] > 1 && attributes.strides == std::vector<int32_t>{1, 1} &&
         attributes.dilations[1] <= ops::conv::kMaxDilation && node.sizes[0] == 0 &&
         node.sizes[2] == 0;
}

Constant toom_cook_weights(const Node& conv, ToomCookForm form) {
  const Constant& direct = *conv.inputs[1].constant();
  const int64_t taps = conv.attributes.window[1];
  const int64_t filters = direct.shape()[1];
  const int64_t channels = direct.shape()[2] / taps;
  const int64_t segments = form.segments(taps);
  Constant transformed(DType::Float32, {form.points, filters, segments * channels});
  float* to = transformed.as<float>().data();
  std::vector<double> terms(form.reach());
  std::vector<double> sums(static_cast<size_t>(segments * channels));
  for (int i = 0; i < form.points; ++i) {
    for (int k = 0; k < form.reach(); ++k) terms[k] = point_of(i, form).term(k, form.reach());
    const float* from = direct.as<float>().data();
    for (int64_t filter = 0; filter < filters; ++filter) {
      std::ranges::fill(sums, 0);
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t segment = std::min(tap / form.outputs, segments - 1);
        const double term = terms[tap - segment * form.outputs];
        for (int64_t c = 0; c < channels; ++c) sums[segment * channels + c] += term * *from++;
      }
      for (const double sum : sums) *to++ = static_cast<float>(sum);
    }
  }
  direct.forget();
  return transformed;
}

Value in_toom_cook_form(const Node& conv, ToomCookForm form,
                        std::shared_ptr<const Constant> weights) {
  // A factor beyond these could make the sums overflow or vanish before it is applied.
  constexpr double kLeastFactor = 1.0 / 256;
  Graph& graph = conv.outputs[0].graph();
  Node node = conv;
  const Value x = conv.inputs[0];
  Value source = unreshaped(x);
  if (const Node* leaky = from_binary(source, BinaryFunction::Prelu);
      leaky != nullptr && leaky->inputs[0].type() == source.type() && x.size(-1).known()) {
    if (const Value slopes = per_channel(leaky->inputs[1], source.shape(), x.size(-1))) {
      node.set_input(ops::conv::kSlopes, slopes);
      source = unreshaped(leaky->inputs[0]);
    }
  }
  double factor = 1;
  if (const auto scaled = match_factor(source);
      scaled && scaled->number >= kLeastFactor && scaled->number <= 1 / kLeastFactor) {
    factor = scaled->number;
    source = scaled->x;
  }
  node.inputs[0] = reshape(source, x.shape());
  node.inputs[1] = graph.constant(std::move(weights));
  node.set_input(ops::conv::kInputTransform, graph.constant(input_transform(form)));
  node.set_input(ops::conv::kOutputTransform, graph.constant(output_transform(form, factor)));
  return graph.add(std::move(node));
}

}  // namespace rt::converter
