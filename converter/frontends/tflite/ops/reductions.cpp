#include "converter/lower/reductions.h"

#include <set>

#include "converter/frontends/tflite/operators.h"
#include "converter/lower/selection.h"

namespace rt::converter::tflite {
namespace {

template <Reduction kReduction>
Value reduce_axes(const Call& call) {
  Value x = call.input(0);
  if (x.dtype() == DType::Bool) x = cast(x, DType::UInt8);
  std::set<int> axes;
  for (const int64_t axis : call.numbers(1)) axes.insert(normalize_axis(axis, x.rank()));
  return reduce(kReduction, x, {axes.begin(), axes.end()},
                call.options<file::ReducerOptionsT>().keep_dims);
}

template <Reduction kReduction>
Value index_of(const Call& call) {
  const Value x = call.input(0);
  return reduce(kReduction, x, {normalize_axis(call.number(1), x.rank())}, false);
}

Value running_sum(const Call& call) {
  const auto options = call.options<file::CumsumOptionsT>();
  const Value x = call.input(0);
  return lower::scan(x, normalize_axis(call.number(1), x.rank()),
                     {.exclusive = options.exclusive, .reverse = options.reverse});
}

Values top_k(const Call& call) {
  const auto [values, indices] = lower::top_k(call.input(0), call.sizes(1, 1)[0], -1, true);
  return {values, indices};
}

}  // namespace

Operators reduction_operators() {
  return {
      {"ARG_MAX", index_of<Reduction::ArgMax>, 3, Inert{"output_type"}},
      {"ARG_MIN", index_of<Reduction::ArgMin>, 3, Inert{"output_type"}},
      {"CUMSUM", running_sum},
      {"MEAN", reduce_axes<Reduction::Mean>, 3},
      {"REDUCE_ALL", reduce_axes<Reduction::Min>},
      {"REDUCE_ANY", reduce_axes<Reduction::Max>},
      {"REDUCE_MAX", reduce_axes<Reduction::Max>, 3},
      {"REDUCE_MIN", reduce_axes<Reduction::Min>, 3},
      {"REDUCE_PROD", reduce_axes<Reduction::Product>, 2},
      {"SUM", reduce_axes<Reduction::Sum>, 2},
      {"TOPK_V2", top_k, 3},
  };
}

}  // namespace rt::converter::tflite
