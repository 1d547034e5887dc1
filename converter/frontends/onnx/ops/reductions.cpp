#include "converter/lower/reductions.h"
#include "converter/frontends/onnx/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

Axes reduced_axes(const Call& call) {
  const int rank = call.input(0).rank();
  const Axes axes = call.axes(1, rank);
  return !call.flag("noop_with_empty_axes") && axes.empty() ? lower::axes_between(0, rank) : axes;
}

bool keeps_axes(const Call& call) { return call.flag("keepdims", true); }

template <Reduction kReduction>
Value plain(const Call& call) {
  return reduce(kReduction, call.input(0), reduced_axes(call), keeps_axes(call));
}

template <int kOrder>
Value norm(const Call& call) {
  return lower::norm(call.input(0), kOrder, reduced_axes(call), keeps_axes(call));
}

Value log_sum(const Call& call) {
  const Value sum = plain<Reduction::Sum>(call);
  return cast(lower::log(cast(sum, DType::Float32)), sum.dtype());
}

Value log_sum_exp(const Call& call) {
  const Value x = call.input(0);
  return cast(lower::log_sum_exp(cast(x, DType::Float32), reduced_axes(call), keeps_axes(call)),
              x.dtype());
}

Value sum_square(const Call& call) {
  const Value x = call.input(0);
  return reduce(Reduction::Sum, x * x, reduced_axes(call), keeps_axes(call));
}

template <Reduction kReduction>
Value index(const Call& call) {
  const Value x = call.input(0);
  const int axis = normalize_axis(call.integer("axis", 0), x.rank());
  return call.flag("select_last_index") ? lower::last_index(kReduction, x, axis, keeps_axes(call))
                                        : reduce(kReduction, x, {axis}, keeps_axes(call));
}

template <Reduction kReduction>
Value scan(const Call& call) {
  const Value x = call.input(0);
  return lower::scan(x, normalize_axis(call.number(1, "axis"), x.rank()),
                     {kReduction, call.flag("exclusive"), call.flag("reverse")});
}

Value log_cum_sum_exp(const Call& call) {
  const Value x = call.input(0);
  return lower::running_log_sum_exp(x, normalize_axis(call.integer("axis", 0), x.rank()));
}

}  // namespace

Operators reduction_operators() {
  return {
      {"ArgMax", index<Reduction::ArgMax>},
      {"ArgMin", index<Reduction::ArgMin>},
      {"CumProd", scan<Reduction::Product>},
      {"CumSum", scan<Reduction::Sum>},
      {"LogCumSumExp", log_cum_sum_exp},
      {"ReduceL1", norm<1>},
      {"ReduceL2", norm<2>},
      {"ReduceLogSum", log_sum},
      {"ReduceLogSumExp", log_sum_exp},
      {"ReduceMax", plain<Reduction::Max>},
      {"ReduceMean", plain<Reduction::Mean>},
      {"ReduceMin", plain<Reduction::Min>},
      {"ReduceProd", plain<Reduction::Product>},
      {"ReduceSum", plain<Reduction::Sum>},
      {"ReduceSumSquare", sum_square},
  };
}

}  // namespace rt::converter::onnx
