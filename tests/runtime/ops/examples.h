// For each operator, small files with inputs and the results that plain loops give. The tests of
// results, of the heap and of damaged files all go through them.
#pragma once

#include <concepts>
#include <functional>
#include <vector>

#include "converter/ir/build.h"
#include "tests/converter/support/run_graph.h"

namespace rt::test {

using converter::Node;
using converter::Op;
using converter::Value;
using Index = Shape;

struct Example {
  Op op;
  std::vector<std::byte> file;
  Tensors inputs;
  DType dtype;
  Shape shape;
  std::vector<double> expected;
  double tolerance;
};

/// A value of the graph, and its elements for the reference to read.
struct Operand {
  Value value;
  Shape shape;
  std::vector<double> numbers;

  operator Value() const { return value; }
  /// An axis of size 1 broadcasts.
  double at(const Index& index) const;
  double operator()(std::integral auto... index) const {
    return at({static_cast<int64_t>(index)...});
  }
};

class Author {
 public:
  enum Source { Input, Stored };

  Author(Op op, std::vector<Example>& examples) : op_(op), examples_(examples) {}

  Operand floats(const Shape& shape, Source source = Input, float low = -1, float high = 1);
  Operand integers(DType dtype, const Shape& shape, int low, int high, Source source = Input);
  Operand bytes(const Shape& shape) { return integers(DType::UInt8, shape, 0, 255); }

  /// Adds an example whose one output is `result`.
  void expect(Value result, DType dtype, const Shape& shape,
              const std::function<double(const Index&)>& element, double tolerance = 0);
  /// The same, for floats that may differ by rounding.
  void expect_near(Value result, const Shape& shape,
                   const std::function<double(const Index&)>& element) {
    expect(result, DType::Float32, shape, element, 2e-5);
  }

  converter::Graph graph;

 private:
  Operand add(const Constant& tensor, std::vector<double> numbers, Source source);

  Op op_;
  std::vector<Example>& examples_;
  Random random_;
  Tensors inputs_;
};

/// The byte that stands for a real number.
double quantized(double real, converter::Quantization quantization);
inline double real_of(double byte, converter::Quantization quantization) {
  return (byte - quantization.zero_point()) * quantization.scale();
}

// An operator that has no definition of this does not link.
template <Op>
void write_examples(Author& a);
#define RT_OPERATOR(name, ...) \
  template <>                  \
  void write_examples<Op::name>(Author & a);
#include "runtime/core/ops/list.h"
#undef RT_OPERATOR

const std::vector<Example>& all_examples();

}  // namespace rt::test
