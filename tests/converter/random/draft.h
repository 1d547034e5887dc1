// A random graph in the making: the dice, and the pieces that all patterns share.
//
// A seed gives the same graph with any compiler only if no expression throws the dice twice, unless
// the language orders the two throws, as it does within braces.
#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

#include "converter/ir/build.h"
#include "tests/converter/support/run_graph.h"

namespace rt::test {

using converter::Quantization;
using converter::Value;

class Draft {
 public:
  explicit Draft(uint32_t seed);

  bool chance(int percent) { return random.integer(0, 99) < percent; }
  /// Whether to depart from a pattern here, so that a pass must leave it alone.
  bool miss() { return chance(miss_percent_); }
  template <class T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[random.integer(0, static_cast<int>(options.size()) - 1)];
  }
  /// From 1 to `most`, and often next to the width of a vector or a panel.
  int64_t count(int64_t most);
  int axis_of(Value x) { return random.integer(0, x.rank() - 1); }

  /// A float input of rank 1 to 4. Its sizes may be dimensions, and may be 0.
  Value input();
  Value floats(const Shape& shape, float low = -1, float high = 1);
  /// A constant of x's rank that varies along one axis at most.
  Value along(Value x, int axis, float low = -1, float high = 1);
  /// A float that broadcasts to x, and mostly has its shape. It may be a new input, or a state.
  Value partner(Value x);
  /// Gives x, which has sometimes become an output or gained a second reader.
  Value leak(Value x);
  Quantization quantization();
  /// In a graph that arrives quantized, mostly x through a Quantize and a Dequantize. Otherwise x.
  Value rounded(Value x);

  /// Adds the outputs: `last`, and what leaked.
  void finish(Value last);
  /// Inputs with each dimension at its minimum (-1), at its maximum (1), or anywhere (0).
  Tensors sample(int extreme);

  Random random;
  std::unique_ptr<converter::Graph> graph = std::make_unique<converter::Graph>();
  const bool arrives_quantized;
  /// Finite floats of rank 1 or more, for later patterns to read.
  std::vector<Value> values;
  std::vector<Value> results;

 private:
  Size free_size(int64_t most);

  int miss_percent_, leak_percent_, dynamic_percent_;
  Quantization last_quantization_ = {0.03F, 128};
  std::vector<Size> dimensions_;
  std::vector<Value> read_late_;
};

}  // namespace rt::test
