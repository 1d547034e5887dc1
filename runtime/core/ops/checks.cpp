#include "runtime/core/ops/checks.h"

namespace rt::ops {

Status check_axis(const schema::Attributes& attributes, size_t rank) {
  RT_REQUIRE(attributes.axis() >= 0 && static_cast<size_t>(attributes.axis()) < rank,
             "axis {} does not exist at rank {}", attributes.axis(), rank);
  return {};
}

Status check_quantization(const schema::Attributes& attributes, size_t count) {
  const auto entries = quantization_of(attributes);
  RT_REQUIRE(entries.size() == count, "has {} scales, not {}", entries.size(), count);
  for (const schema::Quantization& entry : entries) {
    RT_REQUIRE(entry.zero_point() >= 0 && entry.zero_point() <= 255, "zero point {} is not a uint8",
               entry.zero_point());
  }
  return {};
}

Status check_optional(const Signature& node, size_t input, const char* name, const Type& expected) {
  if (!node.has(input)) return {};
  const Type type = node.input(input);
  RT_REQUIRE(type.dtype == expected.dtype && may_equal(type.shape, expected.shape),
             "{} is {}{}, not {}{}", name, type.dtype, type.shape, expected.dtype, expected.shape);
  return {};
}

Status broadcast(Sizes& shape, const Sizes& other) {
  bool fits = shape.rank() == other.rank();
  for (size_t axis = 0; fits && axis < shape.rank(); ++axis) {
    fits = may_equal(shape[axis], other[axis]) || may_equal(shape[axis], 1) ||
           may_equal(other[axis], 1);
  }
  RT_REQUIRE(fits, "shapes {} and {} do not broadcast", shape, other);
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    const Size a = shape[axis];
    const Size b = other[axis];
    if (a == 1 || (b.known() && b != 1)) {
      shape[axis] = b;
    } else if (b != 1 && !a.known()) {
      shape[axis] = max(a, b);
    }
  }
  return {};
}

Status slide_window(const Signature& node, Sizes& output) {
  const schema::Attributes& attributes = node.attributes();
  const auto window = elements_of(attributes.window());
  const auto strides = elements_of(attributes.strides());
  const auto dilations = elements_of(attributes.dilations());
  output = node.input(0).shape;
  RT_REQUIRE(output.rank() == 4 && window.size() == 2 && strides.size() == 2 &&
                 dilations.size() == 2 && node.size_count() == 4,
             "needs a 2-D window over an image of rank 4, not {}", output);
  RT_REQUIRE(int64_t{window[0]} * window[1] <= kMaxSize, "the window is too large");

  for (size_t i = 0; i < 2; ++i) {
    const Size input = output[1 + i];
    const Size before = node.size(i);
    const Size after = node.size(2 + i);
    RT_REQUIRE(window[i] > 0 && strides[i] > 0 && dilations[i] > 0 && may_be_at_most(0, before) &&
                   may_be_at_most(0, after),
               "window, stride and dilation must be positive, and padding not negative");
    const Size padded = input + before + after;
    const Size reach = Size(window[i] - 1) * dilations[i] + 1;
    // The drivers count pixels in an int, and the bytes of a padded line in an int64.
    const Size extent = padded + reach + strides[i];
    RT_REQUIRE(
        may_be_at_most(extent, kMaxSize) && may_be_at_most(extent * output[3], int64_t{1} << 58),
        "the padding is too large");
    Size count = (padded - reach) / strides[i] + 1;
    if (attributes.ceil_mode()) {
      // A window that would start in the far padding is dropped.
      count = min(ceil_div(padded - reach, strides[i]) + 1, ceil_div(input + before, strides[i]));
    }
    RT_REQUIRE(may_be_at_most(1, count), "a window of {} does not fit a padded size of {}", reach,
               padded);
    output[1 + i] = count;
  }
  return {};
}

kernels::Window window_of(const Call& call) {
  const schema::Attributes& attributes = call.attributes();
  const Operand input = call.input(0);
  const Operand output = call.output(0);
  const auto axis = [&](unsigned i) {
    return kernels::WindowAxis{.input = static_cast<int>(input.shape[1 + i]),
                               .output = static_cast<int>(output.shape[1 + i]),
                               .taps = attributes.window()->Get(i),
                               .stride = attributes.strides()->Get(i),
                               .dilation = attributes.dilations()->Get(i),
                               .pad_before = static_cast<int>(call.size(i)),
                               .pad_after = static_cast<int>(call.size(2 + i))};
  };
  return {.batch = input.size(0), .y = axis(0), .x = axis(1), .channels = input.size(3)};
}

}  // namespace rt::ops
