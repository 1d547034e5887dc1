// The operators that move or make elements and compute nothing.
#include "converter/ir/algebra.h"
#include "tests/runtime/ops/examples.h"

namespace rt::test {

using namespace converter;

namespace {

/// A dimension that no input has stays at its maximum, and keeps a node from folding.
Size unfolded(Author& a, int64_t size) { return a.graph.algebra()->add_dimension("n", {1, size}); }

}  // namespace

template <>
void write_examples<Op::Reshape>(Author& a) {
  const Operand x = a.floats({2, 3, 4});
  a.expect(reshape(x, {4, 6}), DType::Float32, {4, 6},
           [&](const Index& i) { return x.numbers[i[0] * 6 + i[1]]; });
  a.expect(reshape(x * 2, {24}), DType::Float32, {24},
           [&](const Index& i) { return x.numbers[i[0]] * 2; });
}

template <>
void write_examples<Op::Transpose>(Author& a) {
  for (const DType dtype : {DType::UInt8, DType::Int16, DType::Float32, DType::Int64}) {
    const Operand x = a.integers(dtype, {2, 3, 9, 5}, 0, 255);
    a.expect(transpose(x, {2, 0, 3, 1}), dtype, {9, 2, 5, 3},
             [&](const Index& i) { return x(i[1], i[3], i[0], i[2]); });
  }
}

template <>
void write_examples<Op::Slice>(Author& a) {
  const Operand x = a.floats({4, 9});
  a.expect(slice(x, 1, 2, 3, 3), DType::Float32, {4, 3},
           [&](const Index& i) { return x(i[0], 2 + 3 * i[1]); });
  a.expect(slice(x, 0, 3, 4, -1), DType::Float32, {4, 9},
           [&](const Index& i) { return x(3 - i[0], i[1]); });
  a.expect(slice(x, 1, 9, 0), DType::Float32, {4, 0}, {});
}

template <>
void write_examples<Op::Expand>(Author& a) {
  const Operand x = a.integers(DType::Int32, {1, 3, 1}, -99, 99);
  a.expect(expand(x, {2, 3, 5}), DType::Int32, {2, 3, 5}, [&](const Index& i) { return x.at(i); });
}

template <>
void write_examples<Op::Concat>(Author& a) {
  const Operand x = a.floats({2, 3, 2});
  const Operand y = a.floats({2, 2, 2}, Author::Stored);
  a.expect(concat({x, y, x}, 1), DType::Float32, {2, 8, 2}, [&](const Index& i) {
    return i[1] == 3 || i[1] == 4 ? y(i[0], i[1] - 3, i[2]) : x(i[0], i[1] % 5, i[2]);
  });
}

template <>
void write_examples<Op::Pad>(Author& a) {
  const Operand x = a.floats({2, 3});
  const Operand fill = a.floats({});
  a.expect(pad(x, {1, 2}, {2, 0}, fill), DType::Float32, {5, 5}, [&](const Index& i) {
    return i[0] >= 1 && i[0] < 3 && i[1] >= 2 ? x(i[0] - 1, i[1] - 2) : fill();
  });
  a.expect(pad(a.floats({2, 0}), {0, 1}, {1, 1}, fill), DType::Float32, {3, 2},
           [&](const Index&) { return fill(); });
}

template <>
void write_examples<Op::Gather>(Author& a) {
  const Operand x = a.floats({2, 5, 3});
  const Operand rows = a.integers(DType::Int64, {3, 2}, -5, 4);
  a.expect(gather(x, rows, 1), DType::Float32, {2, 3, 2, 3}, [&](const Index& i) {
    return x(i[0], static_cast<int>(rows(i[1], i[2]) + 5) % 5, i[3]);
  });
  const Operand columns = a.integers(DType::Int32, {4}, 0, 2, Author::Stored);
  a.expect(gather(x, columns, 2), DType::Float32, {2, 5, 4},
           [&](const Index& i) { return x(i[0], i[1], static_cast<int>(columns(i[2]))); });
}

template <>
void write_examples<Op::Sizes>(Author& a) {
  const Size n = unfolded(a, 7);
  const std::vector<double> sizes = {7, 48, 3, -2};
  a.expect(size_vector(a.graph, {n, n * n - 1, n / 2, -2}), DType::Int64, {4},
           [&](const Index& i) { return sizes[i[0]]; });
}

template <>
void write_examples<Op::Range>(Author& a) {
  a.expect(iota(a.graph, unfolded(a, 9)), DType::Int64, {9},
           [](const Index& i) { return static_cast<double>(i[0]); });
}

template <>
void write_examples<Op::Random>(Author& a) {
  // SplitMix64 as a sequence, where the operator jumps to each number.
  const auto nth = [](uint64_t state, int64_t index) {
    for (int64_t i = 0; i <= index; ++i) state += 0x9e3779b97f4a7c15;
    state = (state ^ (state >> 30)) * 0xbf58476d1ce4e5b9;
    state = (state ^ (state >> 27)) * 0x94d049bb133111eb;
    return state ^ (state >> 31);
  };
  const Operand trip = a.integers(DType::Int64, {}, 1, 9);
  const uint64_t key = nth(nth(0, 7), static_cast<int64_t>(trip.numbers[0]));
  a.expect(a.graph.add({Op::Random, {trip}, {.axis = 7}, {3, 5}}), DType::Float32, {3, 5},
           [&](const Index& i) {
             return (static_cast<double>(nth(key, i[0] * 5 + i[1]) >> 41) + 0.5) * 0x1p-23;
           });
}

}  // namespace rt::test
