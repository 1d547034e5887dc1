#include "converter/frontends/onnx/window.h"

#include "converter/ir/evaluate.h"

namespace rt::converter::onnx {

lower::Window window_with_taps(const Call& call, const Integers& taps) {
  const size_t count = taps.size();
  const auto list = [&](std::string_view name, size_t length, int64_t fallback) {
    Integers numbers = call.integers(name, Integers());
    if (numbers.empty()) numbers.assign(length, fallback);
    if (numbers.size() != length) {
      fail("its '{}' has {} numbers, but {} axes need {}", name, numbers.size(), count, length);
    }
    return numbers;
  };
  const Integers strides = list("strides", count, 1);
  const Integers dilations = list("dilations", count, 1);
  const Integers pads = list("pads", 2 * count, 0);
  lower::Window window;
  for (size_t i = 0; i < count; ++i) {
    window.push_back({taps[i], strides[i], dilations[i], pads[i], pads[count + i]});
  }
  return window;
}

lower::Window read_window(const Call& call, Value x, Value weights) {
  if (x.rank() < 3) {
    fail("needs a batch, channels and a spatial axis, not {}", to_string(x.shape()));
  }
  Integers taps = call.integers("kernel_shape", Integers());
  if (taps.empty() && weights && weights.rank() > 2) {
    const Shape shape = fixed_shape(Sizes(weights.shape().begin() + 2, weights.shape().end()));
    taps.assign(shape.begin(), shape.end());
  }
  if (std::ssize(taps) != x.rank() - 2) {
    fail("its 'kernel_shape' has {} numbers, but the input {} needs {}", taps.size(),
         to_string(x.shape()), x.rank() - 2);
  }
  lower::Window window = window_with_taps(call, taps);
  enum Padding : size_t { Explicit, Valid, SameUpper, SameLower };
  const size_t padding = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  for (size_t i = 0; padding != Explicit && i < window.size(); ++i) {
    window[i].before = window[i].after = 0;
    if (padding != Valid) lower::pad_to_same(window[i], x.shape()[2 + i], padding == SameLower);
  }
  return window;
}

}  // namespace rt::converter::onnx
