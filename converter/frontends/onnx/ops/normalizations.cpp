#include "converter/frontends/onnx/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/normalization.h"
#include "converter/lower/reductions.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

float epsilon(const Call& call) { return call.real("epsilon", 1e-5F); }

Values batch_norm(const Call& call) {
  const Value x = call.input(0);
  const auto with = [&](Value mean, Value variance) {
    return lower::batch_norm(x, call.input(1), call.input(2), mean, variance, epsilon(call));
  };
  const bool trains = call.flag("training_mode") || !call.flag("is_test", true);
  if (!trains) return {with(call.input(3), call.input(4))};

  Axes axes = lower::axes_between(2, x.rank());
  axes.push_back(0);
  const Value mean = reduce(Reduction::Mean, x, axes, false);
  const Value variance = reshape(lower::variance(x, axes), mean.shape());
  const float momentum = call.real("momentum", 0.9F);
  return {with(mean, variance), call.input(3) * momentum + mean * (1 - momentum),
          call.input(4) * momentum + variance * (1 - momentum)};
}

Value group_norm(const Call& call) {
  const Value x = call.input(0);
  const int64_t groups = call.integer("num_groups");
  // Before opset 21, the gain and the bias have one element for each group.
  const auto per_channel = [&](Value v) {
    if (v.shape().elements() != groups || groups < 1) return v;
    return reshape(expand(reshape(v, {groups, 1}), {groups, x.size(1) / groups}), {x.size(1)});
  };
  return lower::group_norm(x, groups, per_channel(call.input(1)), per_channel(call.input(2)),
                           epsilon(call));
}

Value instance_norm(const Call& call) {
  const Value x = call.input(0);
  return lower::group_norm(x, x.size(1), call.input(1), call.input(2), epsilon(call));
}

Values layer_normalization(const Call& call) {
  const Value x = call.input(0);
  const int axis = normalize_axis(call.integer("axis", -1), x.rank());
  const Value y = layer_norm(x, axis, call.input(1), call.optional_input(2), epsilon(call));
  if (call.output_count() == 1) return {y};
  const Axes axes = lower::axes_between(axis, x.rank());
  return {y, reduce(Reduction::Mean, x, axes, true),
          lower::rsqrt(lower::variance(x, axes) + epsilon(call))};
}

Value rms_norm(const Call& call) {
  return layer_norm(call.input(0), call.integer("axis", -1), call.input(1), {}, epsilon(call),
                    false);
}

Value local_response_norm(const Call& call) {
  const int64_t size = call.integer("size");
  if (size < 1) fail("its size must be positive, not {}", size);
  return lower::local_response_norm(call.input(0), (size - 1) / 2, size / 2,
                                    call.real("alpha", 1e-4F), call.real("beta", 0.75F),
                                    call.real("bias", 1));
}

Value lp_norm(const Call& call) {
  const Value x = call.input(0);
  const int axis = normalize_axis(call.integer("axis", -1), x.rank());
  const Value norm = lower::norm(x, call.integer("p", 2), {axis}, true);
  // A vector of zeros stays as it is.
  return x / lower::threshold(norm, 0, 1);
}

Value mean_variance_norm(const Call& call) {
  const Value x = call.input(0);
  Axes axes = call.attribute("axes") != nullptr ? call.axes(1, x.rank()) : Axes{0, 2, 3};
  if (axes.empty()) axes = lower::axes_between(0, x.rank());
  return (x - reduce(Reduction::Mean, x, axes, true)) /
         (lower::sqrt(lower::variance(x, axes)) + call.real("epsilon", 1e-9F));
}

}  // namespace

Operators normalization_operators() {
  return {
      {"BatchNormalization", batch_norm, Inert{"momentum spatial"}},
      {"GroupNormalization", group_norm, Inert{"stash_type"}},
      {"InstanceNormalization", instance_norm},
      {"LRN", local_response_norm},
      {"LayerNormalization", layer_normalization, Inert{"stash_type"}},
      {"LpNormalization", lp_norm},
      {"MeanVarianceNormalization", mean_variance_norm, 9},
      {"RMSNormalization", rms_norm, Inert{"stash_type"}},
      // Not in the standard, but ONNX Runtime keeps it in this domain.
      {"SimplifiedLayerNormalization", rms_norm, Inert{"stash_type"}},
  };
}

}  // namespace rt::converter::onnx
