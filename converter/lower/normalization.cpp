#include "converter/lower/normalization.h"

#include "converter/error.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/shapes.h"
#include "converter/lower/window.h"

namespace rt::converter::lower {
namespace {

Value scale_channels(Value x, Value gain, Value bias) {
  if (gain) x = x * along_axis(gain, 1, x.rank());
  // An exporter writes a group norm as an instance norm with a bias of zeros.
  return bias && uniform_value(bias) != 0 ? x + along_axis(bias, 1, x.rank()) : x;
}

}  // namespace

Value batch_norm(Value x, Value gain, Value bias, Value mean, Value variance, float epsilon) {
  const Value deviation = sqrt(variance + epsilon);
  const Value factor = gain ? gain / deviation : 1 / deviation;
  return scale_channels(x, factor, bias ? bias - mean * factor : 0 - mean * factor);
}

Value group_norm(Value x, Size groups, Value gain, Value bias, float epsilon) {
  if (range_of(groups).min < 1 || !may_equal(x.size(1) % groups, 0)) {
    fail("{} channels do not divide into {} groups", to_string(x.size(1)), to_string(groups));
  }
  const Size length = x.size(1) / groups * x.shape().elements(2, x.rank());
  const Value rows = layer_norm(reshape(x, {x.size(0), groups, length}), -1, {}, {}, epsilon);
  return scale_channels(reshape(rows, x.shape()), gain, bias);
}

Value local_response_norm(Value x, int64_t before, int64_t after, float alpha, float beta,
                          float bias) {
  const Size channels = x.size(1);
  const Value squares = reshape(x * x, {x.size(0), 1, channels, x.shape().elements(2, x.rank())});
  const Size taps = Size(before) + 1 + after;
  const Window window = {{.taps = taps.value(), .before = before, .after = after}, {}};
  const Value mean = pool(squares, window, {.reduction = Reduction::Mean, .count_padding = true});
  return x * power(reshape(mean, x.shape()) * alpha + bias, scalar_like(x, -beta));
}

}  // namespace rt::converter::lower
