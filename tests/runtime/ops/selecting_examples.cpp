// The operators that choose elements by index or by value.
#include <algorithm>
#include <numeric>

#include "converter/lower/scatter.h"
#include "converter/lower/selection.h"
#include "tests/runtime/ops/examples.h"

namespace rt::test {

using namespace converter;

namespace {

std::vector<int> ranking(const Operand& x, int64_t row, bool largest) {
  std::vector<int> order(x.shape[1]);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return largest ? -x(row, i) : x(row, i); });
  return order;
}

std::vector<int> true_positions(const Operand& flags) {
  std::vector<int> found;
  for (int i = 0; i < flags.shape[0]; ++i) {
    if (flags(i) != 0) found.push_back(i);
  }
  return found;
}

double intersection_over_union(const Operand& boxes, int a, int b) {
  double shared = 1, area_a = 1, area_b = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [a0, a1] = std::minmax({boxes(0, a, axis), boxes(0, a, axis + 2)});
    const auto [b0, b1] = std::minmax({boxes(0, b, axis), boxes(0, b, axis + 2)});
    shared *= std::max(std::min(a1, b1) - std::max(a0, b0), 0.0);
    area_a *= a1 - a0;
    area_b *= b1 - b0;
  }
  return shared / (area_a + area_b - shared);
}

}  // namespace

template <>
void write_examples<Op::Scatter>(Author& a) {
  const Operand rows = a.integers(DType::Int64, {6}, -4, 3);
  for (const DType dtype : {DType::Float32, DType::Int16}) {
    const Operand x = a.integers(dtype, {4, 3}, -99, 99);
    const Operand updates = a.integers(dtype, {6, 3}, -99, 99);
    for (const lower::Combine add : {lower::Combine(), lower::Combine(BinaryFunction::Add)}) {
      a.expect(lower::index_put(x, {rows}, updates, add), dtype, {4, 3}, [&](const Index& i) {
        double y = x.at(i);
        for (int n = 0; n < 6; ++n) {
          if (static_cast<int>(rows(n) + 4) % 4 == i[0]) y = (add ? y : 0) + updates(n, i[1]);
        }
        return y;
      });
    }
  }
}

template <>
void write_examples<Op::TopK>(Author& a) {
  for (const DType dtype : {DType::Float32, DType::Int8}) {
    const Operand x = a.integers(dtype, {2, 150}, -40, 40);
    a.expect(lower::top_k(x, 5, 1, true).indices, DType::Int64, {2, 5},
             [&](const Index& i) { return ranking(x, i[0], true)[i[1]]; });
    a.expect(lower::top_k(x, 9, 1, false).values, dtype, {2, 9},
             [&](const Index& i) { return x(i[0], ranking(x, i[0], false)[i[1]]); });
  }
}

template <>
void write_examples<Op::Trim>(Author& a) {
  const Operand x = a.floats({5, 2});
  const Operand y = a.floats({5, 2});
  for (const int kept : {0, 3, 5}) {
    const Operand count = a.integers(DType::Int64, {}, kept, kept);
    const Value first = lower::trim(x, count);
    const Value second = lower::trim(y, count);
    a.expect(concat({first, second}, 1), DType::Float32, {kept, 4},
             [&](const Index& i) { return (i[1] < 2 ? x : y)(i[0], i[1] % 2); });
    a.expect(size_scalar(a.graph, first.size(0) * 2), DType::Int64, {},
             [&](const Index&) { return kept * 2; });
  }
}

template <>
void write_examples<Op::NonZero>(Author& a) {
  const Operand flags = a.integers(DType::Bool, {21}, 0, 1);
  const std::vector<int> found = true_positions(flags);
  a.expect(lower::nonzero_positions(flags), DType::Int64, {std::ssize(found)},
           [&](const Index& i) { return found[i[0]]; });
}

template <>
void write_examples<Op::NonMaxSuppression>(Author& a) {
  const Operand boxes = a.floats({1, 40, 4});
  const Operand scores = a.floats({2, 40});
  for (const int most : {3, 40}) {
    std::vector<std::array<int, 3>> rows;
    for (int label = 0; label < 2; ++label) {
      std::vector<int> kept;
      for (const int box : ranking(scores, label, true)) {
        const auto hides = [&](int b) { return intersection_over_union(boxes, b, box) > 0.25; };
        if (scores(label, box) <= -0.5 || std::ranges::any_of(kept, hides)) continue;
        if (std::ssize(kept) < most) rows.push_back({0, label, box});
        kept.push_back(box);
      }
    }
    a.expect(lower::non_max_suppression(boxes, unsqueeze(scores, 0), most, scalar(a.graph, 0.25),
                                        scalar(a.graph, -0.5)),
             DType::Int64, {std::ssize(rows), 3}, [&](const Index& i) { return rows[i[0]][i[1]]; });
  }
}

}  // namespace rt::test
