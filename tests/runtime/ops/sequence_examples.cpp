// Resampling and recurrence. tests/python compares their ONNX forms with ONNX Runtime.
#include <algorithm>
#include <cmath>

#include "converter/lower/resampling.h"
#include "runtime/core/ops/recurrent.h"
#include "tests/runtime/ops/examples.h"

namespace rt::test {

using namespace converter;

namespace {

using schema::Cell;
using Numbers = std::vector<double>;

constexpr int kSteps = 3;
constexpr int kBatch = 2;
constexpr int kWidth = 5;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

struct Layer {
  Cell cell;
  Operand x, weights, bias, hidden, memory, peepholes;

  /// Advances the state of sequence b by step t.
  void advance(int t, int64_t b, Numbers& h, Numbers& c) const {
    const auto from_input = [&](int gate, int n) { return x(t, b, gate * kWidth + n); };
    const auto from_state = [&](int gate, int n, const Numbers& state) {
      double sum = bias(gate * kWidth + n);
      for (int k = 0; k < kWidth; ++k) sum += weights(gate, n, k) * state[k];
      return sum;
    };
    const Numbers old = h;
    const auto sum = [&](int gate, int n) {
      return from_input(gate, n) + from_state(gate, n, old);
    };
    Numbers reset = old;
    for (int n = 0; cell == Cell::Gru && n < kWidth; ++n) reset[n] *= sigmoid(sum(1, n));
    for (int n = 0; n < kWidth; ++n) {
      if (cell == Cell::Lstm) {
        const auto gate = [&](int g) {
          return sigmoid(sum(g, n) + peepholes(g * kWidth + n) * c[n]);
        };
        c[n] = gate(2) * c[n] + gate(0) * std::tanh(sum(3, n));
        h[n] = gate(1) * std::tanh(c[n]);
      } else if (cell == Cell::Gru || cell == Cell::GruResetAfter) {
        const double share = cell == Cell::Gru ? 1 : sigmoid(sum(1, n));
        const double fresh = std::tanh(from_input(2, n) + share * from_state(2, n, reset));
        h[n] = (1 - sigmoid(sum(0, n))) * fresh + sigmoid(sum(0, n)) * old[n];
      } else {
        h[n] = cell == Cell::Tanh ? std::tanh(sum(0, n)) : std::max(sum(0, n), 0.0);
      }
    }
  }

  double result(const Index& i, int length, bool backward) const {
    Numbers h;
    Numbers c;
    for (int n = 0; n < kWidth; ++n) {
      h.push_back(hidden(i[1], n));
      c.push_back(memory(i[1], n));
    }
    for (int done = 0; done < length; ++done) {
      const int t = backward ? length - 1 - done : done;
      advance(t, i[1], h, c);
      if (t == i[0]) return h[i[2]];
    }
    return i[0] < kSteps ? 0 : (i[0] == kSteps ? h : c)[i[2]];
  }
};

void write_layer(Author& a, Cell cell, bool backward, bool integer) {
  const int gates = ops::recurrent::gate_count(cell);
  const int channels = gates * kWidth;
  const Shape matrices = {gates, kWidth, kWidth};
  Layer layer = {cell,
                 a.floats({kSteps, kBatch, channels}),
                 integer ? a.integers(DType::Int8, matrices, -128, 127, Author::Stored)
                         : a.floats(matrices, Author::Stored),
                 a.floats({channels}, Author::Stored),
                 a.floats({kBatch, kWidth}),
                 a.floats({kBatch, kWidth}),
                 a.floats({3 * kWidth}, Author::Stored)};
  const Operand lengths = a.integers(DType::Int32, {kBatch}, 2, kSteps);
  Node node = {
      Op::Recurrent,
      {layer.x, layer.weights, layer.bias, layer.hidden, layer.memory, lengths, layer.peepholes},
      {.strides = {backward ? -1 : 1}, .cell = cell}};
  if (integer) {
    const Operand scales = a.floats({channels}, Author::Stored, 0.002F, 0.004F);
    const Operand zeros = a.integers(DType::Int32, {channels}, -20, 20, Author::Stored);
    std::vector<int32_t> sums(channels);
    for (int i = 0; i < channels * kWidth; ++i) {
      double& weight = layer.weights.numbers[i];
      weight -= zeros(i / kWidth);
      sums[i / kWidth] += static_cast<int32_t>(weight);
      weight *= scales(i / kWidth);
    }
    node.inputs.insert(node.inputs.end(),
                       {scales, zeros, a.graph.constant(Constant({channels}, sums))});
  }
  a.expect(
      a.graph.add(node), DType::Float32, {kSteps + (cell == Cell::Lstm ? 2 : 1), kBatch, kWidth},
      [&](const Index& i) { return layer.result(i, static_cast<int>(lengths(i[1])), backward); },
      integer ? 1e-2 : 2e-5);
}

}  // namespace

template <>
void write_examples<Op::Resample>(Author& a) {
  const Operand indices = a.integers(DType::Int32, {5, 3}, 0, 2);
  const Operand weights = a.floats({5, 3});
  for (const int inner : {1, 7, 35}) {
    const Operand x = a.floats({2, 3, inner});
    a.expect_near(a.graph.add({Op::Resample, {x, indices, weights}, {.axis = 1}}), {2, 5, inner},
                  [&](const Index& i) {
                    double sum = 0;
                    for (int t = 0; t < 3; ++t) {
                      sum += weights(i[1], t) * x(i[0], static_cast<int>(indices(i[1], t)), i[2]);
                    }
                    return sum;
                  });
  }

  // Adaptive pools from 5 to 3, whose windows are 0..1, 1..3 and 3..4.
  const Operand x = a.floats({1, 5, 5});
  const Value rows = lower::adaptive_pool(x, {3, 5}, Reduction::Max);
  a.expect_near(lower::adaptive_pool(rows, {3}, Reduction::Mean), {1, 3, 3}, [&](const Index& i) {
    const std::array<std::vector<int>, 3> windows = {{{0, 1}, {1, 2, 3}, {3, 4}}};
    double sum = 0;
    for (const int column : windows[i[2]]) {
      double largest = -1;
      for (const int row : windows[i[1]]) largest = std::max(largest, x(0, row, column));
      sum += largest;
    }
    return sum / static_cast<double>(windows[i[2]].size());
  });

  // Both passes in fixed point, with weights that let sums wrap around and results saturate.
  const Operand pairs = a.integers(DType::Int32, {4, 2}, 0, 2);
  const Operand shares = a.integers(DType::UInt16, {4, 2}, 0, UINT16_MAX);
  const Operand offset = a.integers(DType::Int32, {}, -9000, -3000);
  const Operand image = a.bytes({3, 3, 7});
  const auto blend = [&](int64_t n, const auto& entry) {
    const auto term = [&](int t) {
      return std::floor(entry(static_cast<int>(pairs(n, t))) * shares(n, t) / 65536);
    };
    return std::fmod(term(0) + term(1), 65536);
  };
  const Value wide = a.graph.add({Op::Resample, {image, pairs, shares}, {.axis = 1}});
  a.expect(a.graph.add({Op::Resample, {wide, pairs, shares, offset}, {.axis = 0}}), DType::UInt8,
           {4, 4, 7}, [&](const Index& i) {
             const double sum = blend(i[0], [&](int row) {
               const auto pixel = [&](int column) { return 256 * image(row, column, i[2]); };
               return std::fmod(2 * blend(i[1], pixel), 65536);
             });
             return std::clamp(std::floor((sum + offset.numbers[0]) / 128), 0.0, 255.0);
           });
}

template <>
void write_examples<Op::Recurrent>(Author& a) {
  for (const Cell cell : schema::EnumValuesCell()) write_layer(a, cell, cell == Cell::Gru, false);
  write_layer(a, Cell::Lstm, true, true);
}

}  // namespace rt::test
