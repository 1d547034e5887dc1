#include "converter/ir/algebra.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "converter/error.h"
#include "tests/support/random.h"

namespace rt::converter {
namespace {

int64_t compute(Arithmetic op, int64_t a, int64_t b) {
  switch (op) {
    case Arithmetic::Add: return a + b;
    case Arithmetic::Sub: return a - b;
    case Arithmetic::Mul: return a * b;
    case Arithmetic::Div: return (a - (a % b + b) % b) / b;
    case Arithmetic::Min: return std::min(a, b);
    case Arithmetic::Max: break;
  }
  return std::max(a, b);
}

/// The value of the simplified form, which is what a file gets.
int64_t value_of(const Algebra& algebra, Size size, const std::vector<int64_t>& dimensions) {
  int64_t sum = 0;
  for (const auto& [monomial, coefficient] : algebra.polynomial(size)) {
    int64_t term = coefficient;
    for (const size_t index : monomial) {
      const Algebra::Atom& atom = algebra.atoms()[index];
      term *= atom.op ? compute(*atom.op, value_of(algebra, atom.a, dimensions),
                                value_of(algebra, atom.b, dimensions))
                      : dimensions[atom.a.value()];
    }
    sum += term;
  }
  return sum;
}

TEST_CASE("numbers divide downwards, and overflow spreads") {
  CHECK(Size(-7) / 2 == -4);
  CHECK(Size(7) / -2 == -4);
  CHECK(Size(-7) % 3 == 2);
  CHECK(ceil_div(7, 2) == 4);
  CHECK(Size(1) / 0 == Size::kInvalid);
  CHECK(max(Size(INT64_MAX) * 2, 5) == Size::kInvalid);
  CHECK(!may_equal(Size::kInvalid, Size::kInvalid));
}

TEST_CASE("equal formulas are equal sizes, however they were spelled") {
  Algebra algebra;
  const Size b = algebra.add_dimension("b", {1, 8});
  const Size t = algebra.add_dimension("t", {1, 100'000});
  CHECK((b + t) * (b - t) == b * b - t * t);
  CHECK(b * t * 384 / (b * 12) == t * 32);
  CHECK((t * t - 1) / (t + 1) == t - 1);
  CHECK((t + 2 - 3) / 2 + 1 == (t + 1) / 2);
  CHECK((((t - 10) / 5 + 1 - 3) / 2 + 1 - 2) / 2 + 1 == (t / 10 - 1) / 2);
  CHECK(min(t, INT64_MAX) == t);
  CHECK(max(b, t) == max(t, b));
  CHECK(t - t == 0);
  CHECK(t / 2 * 2 != t);
  CHECK(algebra.add_dimension("fixed", {5, 5}) == 5);
  CHECK(to_string(Sizes{b * t + 1, t / 2}) == "[b*t+1, div(t, 2)]");
}

TEST_CASE("one small dimension is decided exactly") {
  Algebra algebra;
  const Size n = algebra.add_dimension("n", {1, 256});
  CHECK(n / 2 + (n + 1) / 2 == n);
  CHECK(n / 2 / 2 == n / 4);
  CHECK(range_of(n % 16).max == 15);
  CHECK(range_of(n * (256 - n)).max == 128 * 128);
  CHECK(at_largest(n * (256 - n)) == 0);
  CHECK(choose(is_less(n, 10), n, 10) == min(n, 10));

  CHECK(may_equal(n, 256));
  CHECK(!may_equal(n, 257));
  CHECK(!may_be_at_most(n + 1, n));
}

TEST_CASE("a formula that overflows is refused") {
  Algebra algebra;
  const Size n = algebra.add_dimension("n", {1, INT32_MAX});
  CHECK_THROWS_WITH_AS(n * n * n, "a size overflows 64 bits", Error);
}

TEST_CASE("random formulas keep their values, within their bounds") {
  struct Sample {
    Size size;
    /// At each point.
    std::vector<int64_t> values;
  };
  // The last dimension is too long to tabulate.
  const std::vector<Range> ranges = {{0, 5}, {1, 12}, {2, 9000}};
  test::Random random;
  std::vector<std::vector<int64_t>> points = {{5, 12, 9000}, {0, 1, 2}};
  while (points.size() < 24) {
    points.push_back({random.integer(0, 5), random.integer(1, 12),
                      random.integer(2, points.size() % 2 == 0 ? 20 : 9000)});
  }

  for (int trial = 0; trial < 400; ++trial) {
    Algebra algebra;
    std::vector<Sample> pool;
    for (size_t d = 0; d < ranges.size(); ++d) {
      pool.push_back({algebra.add_dimension(std::string(1, 'a' + d), ranges[d])});
      for (const auto& point : points) pool.back().values.push_back(point[d]);
    }
    for (const int number : {random.integer(-4, 4), random.integer(2, 7)}) {
      pool.push_back({number, std::vector<int64_t>(points.size(), number)});
    }
    const auto pick = [&] { return pool[random.integer(0, static_cast<int>(pool.size()) - 1)]; };
    for (int step = 0; step < 14; ++step) {
      const auto op = static_cast<Arithmetic>(random.integer(0, 5));
      const Sample a = pick();
      const Sample b = pick();
      const Range divisor = range_of(b.size);
      if (op == Arithmetic::Div && divisor.min <= 0 && divisor.max >= 0) continue;

      Sample result = {apply(op, a.size, b.size)};
      const Range range = range_of(result.size);
      bool right = true;
      for (size_t i = 0; i < points.size(); ++i) {
        const int64_t value = result.values.emplace_back(compute(op, a.values[i], b.values[i]));
        right &= value_of(algebra, result.size, points[i]) == value;
        right &= range.min <= value && value <= range.max;
      }
      INFO(to_string(a.size), " op ", static_cast<int>(op), " ", to_string(b.size), " gave ",
           to_string(result.size));
      REQUIRE(right);
      REQUIRE(at_largest(result.size) == result.values[0]);
      if (std::max(-range.min, range.max) < 1'000'000) pool.push_back(result);
    }
  }
}

}  // namespace
}  // namespace rt::converter
