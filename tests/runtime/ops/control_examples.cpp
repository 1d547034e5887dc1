#include "converter/lower/control.h"
#include "tests/runtime/ops/examples.h"

namespace rt::test {

using namespace converter;

template <>
void write_examples<Op::Copy>(Author& a) {
  const Operand x = a.floats({3, 5});
  a.expect(a.graph.add({Op::Copy, {x}}), DType::Float32, {3, 5},
           [&](const Index& i) { return x.at(i); });
}

/// A branch of each kind of condition. One side gives fewer rows than the other.
template <>
void write_examples<Op::Loop>(Author& a) {
  const Operand x = a.floats({4, 3});
  for (const int truth : {0, 1}) {
    const Operand condition = a.integers(DType::Bool, {}, truth, truth);
    const lower::Values results = lower::branch(
        condition, [&] { return lower::Values{slice(x, 0, 1, 2)}; },
        [&] { return lower::Values{x.value * 2}; });
    a.expect(results[0], DType::Float32, {truth == 1 ? 2 : 4, 3},
             [&](const Index& i) { return truth == 1 ? x(i[0] + 1, i[1]) : 2 * x.at(i); });
  }
}

/// Two variables trade places in each trip, and the first is doubled on the way.
template <>
void write_examples<Op::Assign>(Author& a) {
  const Operand x = a.floats({3});
  const Operand y = a.floats({3});
  const lower::Values results =
      lower::loop(a.graph, size_scalar(a.graph, 5), {}, {x, y}, [](Value, const lower::Values& v) {
        return lower::Trip{{}, {v[1], v[0] * 2}, {v[0]}};
      });
  a.expect(results[2], DType::Float32, {5, 3},
           [&](const Index& i) { return (i[0] % 2 == 0 ? x : y)(i[1]) * (1 << i[0] / 2); });
}

}  // namespace rt::test
