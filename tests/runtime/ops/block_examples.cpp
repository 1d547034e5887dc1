#include <algorithm>

#include "tests/runtime/ops/examples.h"

namespace rt::test {
namespace {

constexpr int kRows = 19;
constexpr int kDepth = 40;
constexpr int kBlock = 32;

struct Matrix {
  Matrix(Author& a, uint8_t width)
      : bits(width),
        values(a.integers(DType::Int8, {kRows, kDepth}, bits == 4 ? -8 : -30, bits == 4 ? 7 : 30,
                          Author::Stored)),
        scales(a.floats({2, 2, 16}, Author::Stored, 0.01F, 0.02F)),
        zeros(a.integers(DType::Int8, scales.shape, -8, 7, Author::Stored)) {}

  Value optional_zeros() const { return bits == 4 ? zeros.value : Value(); }
  double operator()(int64_t n, int64_t k) const {
    const Index group = {n / 16, k / kBlock, n % 16};
    return (values(n, k) - (bits == 4 ? zeros.at(group) : 0)) * scales.at(group);
  }

  uint8_t bits;
  Operand values, scales, zeros;
};

}  // namespace

template <>
void write_examples<Op::BlockLinear>(Author& a) {
  const auto write = [&](uint8_t bits, schema::DType dtype, int rows) {
    const Operand x = a.floats({rows, kDepth});
    const Matrix w(a, bits);
    const Operand bias = a.floats({kRows}, Author::Stored);
    const Operand residual = a.floats({rows, kRows});
    const Node node = {Op::BlockLinear,
                       {x, w.values, bias, residual, w.scales, w.optional_zeros()},
                       {.dtype = dtype, .min = 0, .block = kBlock, .bits = bits}};
    const auto element = [&](const Index& i) {
      double sum = bias(i[1]) + residual.at(i);
      for (int k = 0; k < kDepth; ++k) sum += x(i[0], k) * w(i[1], k);
      return std::max(sum, 0.0);
    };
    a.expect(a.graph.add(node), DType::Float32, {rows, kRows}, element,
             dtype == schema::DType::UInt8 ? 0.02 : 2e-5);
  };
  write(8, schema::DType::UInt8, 5);
  write(4, schema::DType::UInt8, 5);
  write(4, schema::DType::UInt8, 1);
  write(4, schema::DType::Float32, 2);
}

template <>
void write_examples<Op::Embedding>(Author& a) {
  for (const uint8_t bits : {8, 4}) {
    const Operand ids =
        a.integers(bits == 4 ? DType::Int32 : DType::Int64, {2, 9}, -kRows, kRows - 1);
    const Matrix w(a, bits);
    const Node node = {Op::Embedding,
                       {ids, w.values, w.scales, w.optional_zeros()},
                       {.block = kBlock, .bits = bits}};
    a.expect_near(a.graph.add(node), {2, 9, kDepth}, [&](const Index& i) {
      return w((static_cast<int64_t>(ids(i[0], i[1])) + kRows) % kRows, i[2]);
    });
  }
}

}  // namespace rt::test
