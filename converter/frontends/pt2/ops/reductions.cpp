#include "converter/lower/reductions.h"
#include "converter/frontends/pt2/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/selection.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

/// No axes, or an empty list, means all of them.
Axes reduced_axes(const Call& call) {
  const int rank = call.self().rank();
  const Integers axes = call.integers("dim");
  return axes.empty() || rank == 0 ? lower::axes_between(0, rank)
                                   : lower::normalize_axes(axes, rank);
}

Value reduced(const Call& call, Reduction reduction, Value x) {
  if (x.dtype() == DType::Bool) x = cast(x, DType::Int32);
  return reduce(reduction, x, reduced_axes(call), call.flag("keepdim"));
}

template <Reduction kReduction>
Value plain(const Call& call) {
  return reduced(call, kReduction, call.operand(0));
}

/// Counting keeps any() and all() right on an empty tensor.
Value count_of(const Call& call, bool truth) {
  const Value x = cast(call.self(), DType::Bool);
  return reduced(call, Reduction::Sum, truth ? x : lower::logical_not(x));
}

template <Reduction kReduction>
Value position(const Call& call) {
  const Value x = call.self();
  if (call.has("dim") && x.rank() > 0) return reduced(call, kReduction, x);
  const Value numbers = x.dtype() == DType::Bool ? cast(x, DType::Int32) : x;
  const Value found = reduce(kReduction, lower::flatten(numbers), {0}, false);
  return call.flag("keepdim") ? with_rank(found, x.rank()) : found;
}

template <Reduction kValue, Reduction kIndex, BinaryFunction kPairwise>
Values extreme(const Call& call) {
  if (call.has("other")) return {binary(kPairwise, call.operand(0), call.operand(1))};
  return {plain<kValue>(call), call.needs_result(1) ? position<kIndex>(call) : Value()};
}

Values variance_and_mean(const Call& call) {
  const Value x = call.self();
  const Axes axes = reduced_axes(call);
  Size count = 1;
  for (const int axis : axes) count = count * x.size(axis);
  const float correction = call.real("correction", call.flag("unbiased", true) ? 1 : 0);
  const Value mean = reduced(call, Reduction::Mean, x);
  const Value biased = reshape(lower::variance(x, axes), mean.shape());
  if (correction == 0) return {biased, mean};
  const Value n = size_scalar(call.graph(), count, DType::Float32);
  return {biased * (n / lower::relu(n - correction)), mean};
}

Values deviation_and_mean(const Call& call) {
  const Values both = variance_and_mean(call);
  return {lower::sqrt(both[0]), both[1]};
}

Value norm_of(Value x, float order, const Axes& axes, bool keep) {
  if (order == 1 || order == 2) return lower::norm(x, static_cast<int64_t>(order), axes, keep);
  if (order == 0) return reduce(Reduction::Sum, cast(cast(x, DType::Bool), x.dtype()), axes, keep);
  if (std::isinf(order)) {
    return reduce(order > 0 ? Reduction::Max : Reduction::Min, lower::abs(x), axes, keep);
  }
  const Value sum =
      reduce(Reduction::Sum, lower::power(lower::abs(x), scalar_like(x, order)), axes, keep);
  return lower::power(sum, scalar_like(x, 1 / order));
}

Value vector_norm(const Call& call) {
  return norm_of(call.operand(0), call.real("ord", call.real("p", 2)), reduced_axes(call),
                 call.flag("keepdim"));
}

Value linalg_norm(const Call& call) {
  if (call.has("ord") && reduced_axes(call).size() != 1) {
    fail("of the matrix norms only the default is supported");
  }
  return vector_norm(call);
}

Value cosine_similarity(const Call& call) {
  const Sizes shape = lower::broadcast_shape(call.tensor(0).shape(), call.tensor(1).shape());
  const Axes axes = {normalize_axis(call.integer("dim", 1), static_cast<int>(shape.rank()))};
  const auto unit = [&](int which) {
    const Value x = expand(call.operand(which), shape);
    return x / clamp(lower::norm(x, 2, axes, true), call.real("eps", 1e-8F), INFINITY);
  };
  return reduce(Reduction::Sum, unit(0) * unit(1), axes, false);
}

Value weight_norm(const Call& call) {
  const Value v = call.self();
  Axes axes = lower::axes_between(0, v.rank());
  // Here -1 means that no axis is kept.
  if (call.integer("dim", 0) != -1) std::erase(axes, call.axis("dim"));
  return v * (call.tensor(1) / lower::norm(v, 2, axes, true));
}

template <Reduction kReduction>
Value running(const Call& call) {
  return lower::scan(call.operand(0), call.axis("dim"), {.reduction = kReduction});
}

Value diff(const Call& call) {
  const int axis = call.axis("dim", -1);
  Values parts = {call.optional_operand("prepend"), call.operand(0),
                  call.optional_operand("append")};
  std::erase(parts, Value());
  Value x = concat(parts, axis);
  const auto function = x.dtype() == DType::Bool ? BinaryFunction::Xor : BinaryFunction::Sub;
  for (int64_t left = call.integer("n", 1); left > 0 && x.size(axis) != 0; --left) {
    const Size count = x.size(axis) - 1;
    x = binary(function, slice(x, axis, 1, count), slice(x, axis, 0, count));
  }
  return x;
}

Values ranked(const Call& call) {
  const int axis = call.axis("dim", -1);
  const bool largest = call.has("k") ? call.flag("largest", true) : call.flag("descending");
  const auto [values, indices] =
      lower::top_k(call.self(), call.size("k", call.self().size(axis)), axis, largest);
  return {values, indices};
}

}  // namespace

Operators reduction_operators() {
  using C = const Call&;
  using enum Reduction;
  return {
      {"sum", plain<Sum>},
      {"mean", plain<Mean>},
      {"prod", plain<Product>},
      {"amax", plain<Max>},
      {"amin", plain<Min>},
      {"max", extreme<Max, ArgMax, BinaryFunction::Max>},
      {"min", extreme<Min, ArgMin, BinaryFunction::Min>},
      {"argmax", position<ArgMax>},
      {"argmin", position<ArgMin>},
      {"count_nonzero", +[](C c) { return count_of(c, true); }},
      {"any", +[](C c) { return cast(count_of(c, true), DType::Bool); }},
      {"all", +[](C c) { return lower::logical_not(cast(count_of(c, false), DType::Bool)); }},
      {"var var_mean", variance_and_mean},
      {"std std_mean", deviation_and_mean},
      {"logsumexp",
       +[](C c) { return lower::log_sum_exp(c.operand(0), reduced_axes(c), c.flag("keepdim")); }},
      {"norm linalg_vector_norm", vector_norm},
      {"linalg_norm", linalg_norm},
      {"cosine_similarity", cosine_similarity},
      {"_weight_norm _weight_norm_interface", weight_norm},
      {"cumsum", running<Sum>},
      {"cumprod", running<Product>},
      {"logcumsumexp", +[](C c) { return lower::running_log_sum_exp(c.self(), c.axis("dim")); }},
      {"diff", diff},
      {"topk sort", ranked, Inert{"sorted stable"}},
      {"argsort", +[](C c) { return ranked(c)[1]; }, Inert{"stable"}},
  };
}

}  // namespace rt::converter::pt2
