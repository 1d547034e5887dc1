// Pools and products. The references follow the formula in runtime/core/ops/product.h.
#include <algorithm>
#include <cmath>

#include "runtime/core/ops/conv.h"
#include "runtime/core/ops/product.h"
#include "tests/runtime/ops/examples.h"

namespace rt::test {

using namespace converter;
namespace product = ops::product;

namespace {

// One window for all, whose height and width differ in every respect. It turns 7×6 into 3×4.
constexpr int kTaps = 6;

Node sliding(Op op, std::vector<Value> inputs) {
  return {.op = op,
          .inputs = std::move(inputs),
          .attributes = {.window = {3, 2}, .strides = {2, 1}, .dilations = {1, 4}},
          .sizes = {1, 2, 0, 0}};
}

/// What a tap reads for the output pixel of `i`; nothing in the padding.
std::optional<double> tap_of(const Operand& x, const Index& i, int tap, int64_t channel) {
  const int64_t row = i[1] * 2 + tap / 2 - 1;
  const int64_t column = i[2] + tap % 2 * 4 - 2;
  if (row < 0 || row >= 7 || column < 0 || column >= 6) return std::nullopt;
  return x(i[0], row, column, channel);
}

/// Output channel `n` reads `depth` input channels from `first`, with a row of `weights`.
double window_sum(const Operand& x, const Operand& weights, const Index& i, int64_t first,
                  int depth, double padding, double weight_zero = 0) {
  double sum = 0;
  for (int k = 0; k < kTaps * depth; ++k) {
    sum += tap_of(x, i, k / depth, first + k % depth).value_or(padding) *
           (weights.numbers[i[3] * kTaps * depth + k] - weight_zero);
  }
  return sum;
}

/// Examples of a convolution of 6 channels, in groups of `depth`, that gives `channels`.
void write_convolutions(Author& a, Op op, const Shape& weight_shape, int depth, int64_t channels) {
  const Shape shape = {2, 3, 4, channels};
  const auto first = [&](const Index& i) { return i[3] / (channels * depth / 6) * depth; };
  const Operand bias = a.floats({channels}, Author::Stored);

  const Operand x = a.floats({2, 7, 6, 6});
  const Operand w = a.floats(weight_shape, Author::Stored);
  const Operand residual = a.floats(shape);
  Node real = sliding(op, {x, w, bias, residual.value * 2});
  real.attributes.min = 0;
  a.expect_near(a.graph.add(real), shape, [&](const Index& i) {
    return std::max(window_sum(x, w, i, first(i), depth, 0) + bias(i[3]) + 2 * residual.at(i), 0.0);
  });

  const Operand q = a.bytes({2, 7, 6, 6});
  const Operand qw = a.integers(DType::Int8, weight_shape, -128, 127, Author::Stored);
  const Operand offsets = a.integers(DType::Int32, {channels}, -999, 999, Author::Stored);
  const Operand zeros = a.integers(DType::Int32, {channels}, -9, 9, Author::Stored);
  const std::vector<Quantization> quantization = {{1, 77}, {0.02F, 90}, {0.1F, 120}};
  const auto sum = [&](const Index& i) {
    return window_sum(q, qw, i, first(i), depth, 77, zeros(i[3])) + offsets(i[3]);
  };
  Node node = sliding(op, {q, qw, {}, {}, {}, offsets, zeros});
  node.attributes.quantization = quantization;
  node.attributes.dtype = schema::DType::Int32;
  a.expect(a.graph.add(node), DType::Int32, shape, sum);

  const Operand scales = a.floats({channels}, Author::Stored, 5e-5F, 1e-4F);
  const Operand byte_residual = a.bytes(shape);
  node.set_input(product::kBias, bias);
  node.set_input(product::kResidual, byte_residual);
  node.set_input(product::kScales, scales);
  node.attributes.dtype = schema::DType::UInt8;
  a.expect(a.graph.add(node), DType::UInt8, shape, [&](const Index& i) {
    const double added = bias(i[3]) + real_of(byte_residual.at(i), quantization[1]);
    return quantized(sum(i) * scales(i[3]) + added, quantization[2]);
  });
}

/// Three taps, after a leaky ReLU, in the textbook's F(2, 2) with two segments.
void write_toom_cook(Author& a) {
  const Operand x = a.floats({2, 1, 11, 3});
  const Operand w = a.floats({5, 3, 3}, Author::Stored);
  const Operand slopes = a.floats({3}, Author::Stored);
  const Operand bias = a.floats({5}, Author::Stored);
  std::vector<float> weights;
  for (int point = 0; point < 3; ++point) {
    for (int n = 0; n < 5; ++n) {
      for (int k = 0; k < 6; ++k) {
        const double first = w(n, k / 3 * 2, k % 3);
        const double second = k < 3 ? w(n, 1, k) : 0;
        weights.push_back(static_cast<float>((point < 2 ? first : 0) + (point > 0 ? second : 0)));
      }
    }
  }
  const auto stored = [&](const Shape& shape, const std::vector<float>& values) {
    return a.graph.constant(Constant(shape, values));
  };
  Node node = {.op = Op::Conv,
               .inputs = {x, stored({3, 5, 6}, weights), bias},
               .attributes = {.window = {1, 3}, .strides = {1, 1}, .dilations = {1, 2}},
               .sizes = {0, 3, 0, 1}};
  node.set_input(ops::conv::kInputTransform, stored({3, 3}, {1, -1, 0, 0, 1, 0, 0, -1, 1}));
  node.set_input(ops::conv::kOutputTransform, stored({2, 3}, {1, 1, 0, 0, 1, 1}));
  node.set_input(ops::conv::kSlopes, slopes);
  a.expect_near(a.graph.add(node), {2, 1, 11, 5}, [&](const Index& i) {
    double sum = bias(i[3]);
    for (int k = 0; k < 9; ++k) {
      const int64_t pixel = i[2] + k / 3 * 2 - 3;
      const double value = pixel < 0 || pixel >= 11 ? 0 : x(i[0], 0, pixel, k % 3);
      sum += (value < 0 ? value * slopes(k % 3) : value) * w(i[3], k / 3, k % 3);
    }
    return sum;
  });
}

}  // namespace

template <>
void write_examples<Op::Pool>(Author& a) {
  const Operand x = a.floats({2, 7, 6, 5});
  Node node = sliding(Op::Pool, {x});
  node.attributes.reduction = Reduction::Max;
  node.attributes.ceil_mode = true;
  a.expect(a.graph.add(node), DType::Float32, {2, 4, 4, 5}, [&](const Index& i) {
    double most = -1;
    for (int tap = 0; tap < kTaps; ++tap) {
      most = std::max(most, tap_of(x, i, tap, i[3]).value_or(-1));
    }
    return most;
  });

  const auto mean = [](const Operand& image, const Index& i, std::optional<double> padding) {
    double sum = 0;
    int count = 0;
    for (int tap = 0; tap < kTaps; ++tap) {
      const std::optional<double> element = tap_of(image, i, tap, i[3]);
      sum += element.value_or(padding.value_or(0));
      count += element || padding ? 1 : 0;
    }
    return sum / count;
  };
  node.attributes.reduction = Reduction::Mean;
  node.attributes.ceil_mode = false;
  a.expect_near(a.graph.add(node), {2, 3, 4, 5}, [&](const Index& i) { return mean(x, i, {}); });

  const Operand q = a.bytes({2, 7, 6, 5});
  const std::vector<Quantization> scales = {{0.5F, 100}, {0.4567F, 90}};
  node.inputs = {q};
  node.attributes.count_padding = true;
  node.attributes.quantization = scales;
  a.expect(a.graph.add(node), DType::UInt8, {2, 3, 4, 5}, [&](const Index& i) {
    return quantized(real_of(mean(q, i, 100), scales[0]), scales[1]);
  });
}

template <>
void write_examples<Op::Linear>(Author& a) {
  const Operand x = a.floats({2, 3, 21});
  const Operand w = a.floats({19, 21}, Author::Stored);
  const Operand bias = a.floats({19}, Author::Stored);
  a.expect_near(a.graph.add({Op::Linear, {x, w, bias}, {.unary = UnaryFunction::Tanh}}), {2, 3, 19},
                [&](const Index& i) {
                  double sum = bias(i[2]);
                  for (int k = 0; k < 21; ++k) sum += x(i[0], i[1], k) * w(i[2], k);
                  return std::tanh(sum);
                });

  const Operand gains = a.floats({19}, Author::Stored, 0.5F, 8);
  Node gained = {Op::Linear, {x, w, bias}, {.unary = UnaryFunction::Silu}};
  gained.set_input(ops::product::kGains, gains);
  a.expect_near(a.graph.add(gained), {2, 3, 19}, [&](const Index& i) {
    double sum = bias(i[2]);
    for (int k = 0; k < 21; ++k) sum += x(i[0], i[1], k) * w(i[2], k);
    return sum / (1 + std::exp(-sum)) * gains(i[2]);
  });

  const Operand stored = a.integers(DType::Int8, {19, 21}, -127, 127, Author::Stored);
  const Operand steps = a.floats({19}, Author::Stored, 0.005F, 0.01F);
  a.expect_near(a.graph.add({Op::Linear, {x, stored, bias, {}, steps}}), {2, 3, 19},
                [&](const Index& i) {
                  double sum = bias(i[2]);
                  for (int k = 0; k < 21; ++k)
                    sum += x(i[0], i[1], k) * stored(i[2], k) * steps(i[2]);
                  return sum;
                });

  // Small weights have headroom, and take another kernel.
  for (const int limit : {127, 15}) {
    const Operand q = a.bytes({2, 3, 21});
    const Operand qw = a.integers(DType::Int8, {19, 21}, -limit, limit, Author::Stored);
    const Value sums = reduce(Reduction::Sum, cast(qw, DType::Int32), {1}, false);
    const Operand scales = a.floats({19}, Author::Stored, 0.001F, 0.002F);
    const Operand row_scales = a.floats({2}, Author::Input, 0.01F, 0.02F);
    const Operand row_zeros = a.bytes({2});
    const Node node = {Op::Linear, {q, qw, bias, {}, scales, {}, {}, sums, row_scales, row_zeros}};
    a.expect_near(a.graph.add(node), {2, 3, 19}, [&](const Index& i) {
      double sum = 0;
      for (int k = 0; k < 21; ++k) sum += (q(i[0], i[1], k) - row_zeros(i[0])) * qw(i[2], k);
      return sum * scales(i[2]) * row_scales(i[0]) + bias(i[2]);
    });
  }
}

template <>
void write_examples<Op::Conv>(Author& a) {
  write_convolutions(a, Op::Conv, {2, 17, kTaps * 3}, 3, 34);
  write_toom_cook(a);
}

template <>
void write_examples<Op::DepthwiseConv>(Author& a) {
  write_convolutions(a, Op::DepthwiseConv, {6, kTaps}, 1, 6);
}

}  // namespace rt::test
