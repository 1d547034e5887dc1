#include "converter/frontends/onnx/window.h"

#include "converter/ir/evaluate.h"

namespace rt::converter::onnx {

lower::Window read_window(const Call& call, Value x, Value weights) {
  if (x.rank() < 3) {
    fail("needs a batch, channels and a spatial axis, not {}", to_string(x.shape()));
  }
  const size_t count = x.rank() - 2;
  const auto list = [&](std::string_view name, size_t length, Integers fallback) {
    Integers numbers = call.integers(name, Integers());
    if (numbers.empty()) numbers = std::move(fallback);
    if (numbers.size() != length) {
      fail("its '{}' has {} numbers, but the input {} needs {}", name, numbers.size(),
           to_string(x.shape()), length);
    }
    return numbers;
  };
  Integers of_weights;
  if (weights && weights.rank() > 2) {
    const Shape shape = fixed_shape(Sizes(weights.shape().begin() + 2, weights.shape().end()));
    of_weights.assign(shape.begin(), shape.end());
  }
  const Integers taps = list("kernel_shape", count, of_weights);
  const Integers strides = list("strides", count, Integers(count, 1));
  const Integers dilations = list("dilations", count, Integers(count, 1));
  const Integers pads = list("pads", 2 * count, Integers(2 * count, 0));

  enum Padding : size_t { Explicit, Valid, SameUpper, SameLower };
  const size_t padding = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  lower::Window window;
  for (size_t i = 0; i < count; ++i) {
    lower::WindowAxis axis = {.taps = taps[i], .stride = strides[i], .dilation = dilations[i]};
    if (padding == Explicit) {
      axis.before = pads[i];
      axis.after = pads[count + i];
    } else if (padding != Valid) {
      lower::pad_to_same(axis, x.shape()[2 + i], padding == SameLower);
    }
    window.push_back(axis);
  }
  return window;
}

}  // namespace rt::converter::onnx
