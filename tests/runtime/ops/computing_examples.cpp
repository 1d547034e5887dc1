// The operators that work element by element, or along an axis. tests/kernels covers every function
// and size; these show that each operand and attribute reaches the kernel.
#include <algorithm>
#include <cmath>

#include "converter/lower/cache.h"
#include "tests/runtime/ops/examples.h"

namespace rt::test {

using namespace converter;

namespace {

double sum_over(int count, const std::function<double(int)>& term) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += term(i);
  return sum;
}

}  // namespace

template <>
void write_examples<Op::Cast>(Author& a) {
  const Operand x = a.floats({19}, Author::Input, -300, 300);
  a.expect(cast(x, DType::Int8), DType::Int8, {19},
           [&](const Index& i) { return std::clamp(std::trunc(x.at(i)), -128.0, 127.0); });
  const Operand n = a.integers(DType::Int64, {19}, -2, 2);
  a.expect(cast(n, DType::Float16), DType::Float16, {19}, [&](const Index& i) { return n.at(i); });
  a.expect(cast(n, DType::Bool), DType::Bool, {19}, [&](const Index& i) { return n.at(i) != 0; });
}

template <>
void write_examples<Op::Unary>(Author& a) {
  const Operand x = a.floats({3, 7});
  const Attributes bounded = {.unary = UnaryFunction::Exp, .min = 0.5F, .max = 2};
  a.expect_near(a.graph.add({Op::Unary, {x}, bounded}), {3, 7},
                [&](const Index& i) { return std::clamp(std::exp(x.at(i)), 0.5, 2.0); });
  const Operand n = a.integers(DType::Int32, {5}, -9, 9);
  a.expect(unary(UnaryFunction::Abs, n), DType::Int32, {5},
           [&](const Index& i) { return std::abs(n.at(i)); });

  const Operand wide = a.floats({37}, Author::Input, -12, 12);
  const Value both = unary(UnaryFunction::FastSilu, wide) + unary(UnaryFunction::FastGelu, wide);
  const auto exact = [&](const Index& i) {
    const double v = wide.at(i);
    return v / (1 + std::exp(-v)) + v * std::erfc(-v / std::sqrt(2.0)) / 2;
  };
  a.expect(both, DType::Float32, {37}, exact, 1e-3);
}

template <>
void write_examples<Op::Binary>(Author& a) {
  const Operand x = a.floats({2, 1, 9});
  const Operand y = a.floats({1, 3, 9});
  a.expect_near(a.graph.add({Op::Binary, {x, y}, {.binary = BinaryFunction::Sub, .min = 0}}),
                {2, 3, 9}, [&](const Index& i) { return std::max(x.at(i) - y.at(i), 0.0); });
  a.expect(binary(BinaryFunction::Less, x, y), DType::Bool, {2, 3, 9},
           [&](const Index& i) { return x.at(i) < y.at(i); });

  const Operand n = a.integers(DType::Int64, {9}, -50, 50);
  const Operand d = a.integers(DType::Int64, {9}, 1, 7);
  a.expect(n.value / d.value, DType::Int64, {9},
           [&](const Index& i) { return std::trunc(n.at(i) / d.at(i)); });

  const Operand p = a.bytes({21});
  const Operand q = a.bytes({21});
  const std::vector<Quantization> scales = {{0.5F, 100}, {0.25F, 30}, {1, 60}};
  a.expect(a.graph.add({Op::Binary, {p, q}, {.quantization = scales}}), DType::UInt8, {21},
           [&](const Index& i) {
             return quantized(real_of(p.at(i), scales[0]) + real_of(q.at(i), scales[1]), scales[2]);
           });
}

template <>
void write_examples<Op::Select>(Author& a) {
  const Operand condition = a.integers(DType::Bool, {4, 5}, 0, 1);
  const Operand x = a.floats({4, 1});
  const Operand y = a.floats({1, 5});
  a.expect(select(condition, x, y), DType::Float32, {4, 5},
           [&](const Index& i) { return condition.at(i) != 0 ? x.at(i) : y.at(i); });
}

template <>
void write_examples<Op::Reduce>(Author& a) {
  const Operand x = a.floats({2, 3, 4, 5});
  a.expect_near(reduce(Reduction::Mean, x, {1, 2}, true), {2, 1, 1, 5}, [&](const Index& i) {
    return sum_over(12, [&](int k) { return x(i[0], k / 4, k % 4, i[3]); }) / 12;
  });
  a.expect_near(reduce(Reduction::Sum, x, {0, -1}, false), {3, 4}, [&](const Index& i) {
    return sum_over(10, [&](int k) { return x(k / 5, i[0], i[1], k % 5); });
  });
  a.expect(reduce(Reduction::ArgMax, x, {3}, false), DType::Int64, {2, 3, 4}, [&](const Index& i) {
    int best = 0;
    for (int k = 1; k < 5; ++k) {
      best = x(i[0], i[1], i[2], k) > x(i[0], i[1], i[2], best) ? k : best;
    }
    return best;
  });
  a.expect_near(reduce(Reduction::Product, a.floats({2, 0}), {1}, false), {2},
                [](const Index&) { return 1; });

  const Operand q = a.bytes({7, 6});
  const std::vector<Quantization> scales = {{0.5F, 100}, {0.5F, 90}};
  const Attributes mean = {.axes = {0}, .reduction = Reduction::Mean, .quantization = scales};
  a.expect(a.graph.add({Op::Reduce, {q}, mean}), DType::UInt8, {1, 6}, [&](const Index& i) {
    return quantized(real_of(sum_over(7, [&](int k) { return q(k, i[1]); }) / 7, scales[0]),
                     scales[1]);
  });
}

template <>
void write_examples<Op::Softmax>(Author& a) {
  const Operand x = a.floats({3, 19});
  a.expect_near(softmax(x, -1), {3, 19}, [&](const Index& i) {
    return std::exp(x.at(i)) / sum_over(19, [&](int k) { return std::exp(x(i[0], k)); });
  });
  a.expect_near(softmax(x, 0, true), {3, 19}, [&](const Index& i) {
    return x.at(i) - std::log(sum_over(3, [&](int k) { return std::exp(x(k, i[1])); }));
  });
}

template <>
void write_examples<Op::LayerNorm>(Author& a) {
  const Operand x = a.floats({3, 19});
  const Operand gain = a.floats({19}, Author::Stored);
  const Operand bias = a.floats({19}, Author::Stored);
  const auto normalized = [&](const Index& i, double mean) {
    const double variance =
        sum_over(19, [&](int k) { return std::pow(x(i[0], k) - mean, 2); }) / 19;
    return (x.at(i) - mean) / std::sqrt(variance + 0.125);
  };
  a.expect_near(layer_norm(x, 1, gain, bias, 0.125F), {3, 19}, [&](const Index& i) {
    const double mean = sum_over(19, [&](int k) { return x(i[0], k); }) / 19;
    return normalized(i, mean) * gain(i[1]) + bias(i[1]);
  });
  a.expect_near(layer_norm(x, 1, {}, bias, 0.125F, false), {3, 19},
                [&](const Index& i) { return normalized(i, 0) + bias(i[1]); });
}

template <>
void write_examples<Op::MatMul>(Author& a) {
  for (const DType dtype : {DType::Float32, DType::Int32}) {
    const Operand x = a.integers(dtype, {2, 1, 3, 5}, -9, 9);
    const Operand y = a.integers(dtype, {1, 2, 5, 18}, -9, 9);
    a.expect(matmul(x, y), dtype, {2, 2, 3, 18}, [&](const Index& i) {
      return sum_over(5, [&](int k) { return x(i[0], 0, i[2], k) * y(0, i[1], k, i[3]); });
    });
  }
  a.expect_near(matmul(a.floats({2, 0}), a.floats({0, 3})), {2, 3}, [](const Index&) { return 0; });
}

template <>
void write_examples<Op::Attention>(Author& a) {
  const Operand query = a.floats({2, 3, 4, 5});
  const Operand key = a.floats({2, 6, 2, 5});
  const Operand value = a.floats({2, 6, 2, 7});
  const Operand mask = a.floats({2, 1, 3, 6});
  const Value y = a.graph.add({Op::Attention, {query, key, value, mask}, {.scale = 0.5F}});
  const auto masked = [&](const Index& i) {
    const auto weight = [&](int s) {
      const double dot = sum_over(
          5, [&](int d) { return query(i[0], i[1], i[2], d) * key(i[0], s, i[2] / 2, d); });
      return std::exp(dot * 0.5 + mask(i[0], 0, i[1], s));
    };
    return sum_over(6, [&](int s) { return weight(s) * value(i[0], s, i[2] / 2, i[3]); }) /
           sum_over(6, weight);
  };
  a.expect_near(y, {2, 3, 4, 7}, masked);
  const auto in_integers = [](Value z) {
    return converter::lower::attend_in_integers(*z.producer());
  };
  a.expect(in_integers(y), DType::Float32, {2, 3, 4, 7}, masked, 0.02);
  const Value closed = expand(scalar(a.graph, -INFINITY), {1, 1, 1, 6});
  a.expect_near(
      a.graph.add({Op::Attention, {query, key, value, closed}, {.zero_masked_rows = true}}),
      {2, 3, 4, 7}, [](const Index&) { return 0; });

  const Operand x = a.floats({1, 19, 1, 5});
  const auto recent = [&](const Index& i) {
    const auto weight = [&](int s) {
      const double dot = sum_over(5, [&](int d) { return x(0, i[1], 0, d) * x(0, s, 0, d); });
      return s <= i[1] && s > i[1] - 4 ? std::exp(dot) : 0;
    };
    return sum_over(19, [&](int s) { return weight(s) * x(0, s, 0, i[3]); }) / sum_over(19, weight);
  };
  a.expect_near(a.graph.add({Op::Attention, {x, x, x}, {.causal = true, .span = 4}}), x.shape,
                recent);
  const Value cached = converter::lower::Cache(a.graph, 40, 19).attend(x, x, x, 1, 4);
  a.expect_near(cached, x.shape, recent);
  a.expect(in_integers(cached), DType::Float32, x.shape, recent, 0.02);
}

template <>
void write_examples<Op::Quantize>(Author& a) {
  const Operand x = a.floats({37}, Author::Input, -50, 50);
  for (const bool divide : {false, true}) {
    a.expect(quantize(x, {0.25F, 100}, divide), DType::UInt8, {37}, [&](const Index& i) {
      return quantized(x.at(i), {0.25F, 100});
    });
  }
}

template <>
void write_examples<Op::Dequantize>(Author& a) {
  const Operand x = a.bytes({37});
  a.expect(dequantize(x, {0.25F, 100}), DType::Float32, {37},
           [&](const Index& i) { return (x.at(i) - 100) / 4; });
}

template <>
void write_examples<Op::DynamicQuantize>(Author& a) {
  const Operand x = a.floats({3, 19}, Author::Input, -1, 2);
  const auto of_row = [&](int64_t row) {
    double low = 0;
    double high = 0;
    for (int k = 0; k < 19; ++k) {
      low = std::min(low, x(row, k));
      high = std::max(high, x(row, k));
    }
    const double scale = (high - low) / 255;
    return Quantization(static_cast<float>(scale), static_cast<int>(std::nearbyint(-low / scale)));
  };
  const std::vector<Value> y = a.graph.add_node({Op::DynamicQuantize, {x}, {.axis = 1}});
  a.expect(y[0], DType::UInt8, {3, 19},
           [&](const Index& i) { return quantized(x.at(i), of_row(i[0])); });
  a.expect(
      y[1], DType::Float32, {3}, [&](const Index& i) { return of_row(i[0]).scale(); }, 1e-8);
  a.expect(y[2], DType::UInt8, {3}, [&](const Index& i) { return of_row(i[0]).zero_point(); });
}

template <>
void write_examples<Op::Lookup>(Author& a) {
  const Operand x = a.bytes({2, 35});
  const Operand table = a.integers(DType::UInt8, {256}, 0, 255, Author::Stored);
  a.expect(a.graph.add({Op::Lookup, {x, table}}), DType::UInt8, {2, 35},
           [&](const Index& i) { return table(static_cast<int>(x.at(i))); });
}

}  // namespace rt::test
