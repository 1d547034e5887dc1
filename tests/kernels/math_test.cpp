// The float functions, against the C library in double precision.
#include <algorithm>
#include <bit>

#include "kernels/drivers/elementwise.h"
#include "tests/kernels/every_set.h"

namespace rt::test {
namespace {

using kernels::Binary;
using kernels::Context;
using kernels::Element;
using kernels::Unary;

std::vector<float> apply(Unary function, const std::vector<float>& values,
                         kernels::Interval bounds = {}) {
  const Guarded<float> x(values);
  const int64_t shape[] = {static_cast<int64_t>(x.size())};
  return on_every_set<float>(x.size(), [&](const Context& context, float* y) {
    kernels::unary(context, function, {Element::Float32, shape, x.data()}, bounds, y);
  });
}

template <class T>
std::vector<T> apply(Binary function, const std::vector<float>& left,
                     const std::vector<float>& right) {
  const Guarded<float> a(left);
  const Guarded<float> b(right);
  const int64_t shape[] = {static_cast<int64_t>(a.size())};
  return on_every_set<T>(a.size(), [&](const Context& context, T* y) {
    CHECK(kernels::binary(context, function, {Element::Float32, shape, a.data()},
                          {Element::Float32, shape, b.data()}, {}, y));
  });
}

/// In units of the last place of the exact result.
double error_of(float actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (!std::isfinite(rounded) || !std::isfinite(actual)) {
    return same_bits(actual, rounded) ? 0 : kInf;
  }
  const int exponent = exact == 0 ? -126 : std::max(std::ilogb(exact), -126);
  return std::abs(actual - exact) / std::ldexp(1.0, exponent - 23);
}

/// Special values, a sweep over all bit patterns, and many in the ranges where functions bend.
std::vector<float> arguments() {
  std::vector<float> values = special_floats();
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 65521) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  Random random;
  for (const float range : {2.0F, 15.0F, 120.0F}) {
    for (const float value : random.reals(20000, -range, range)) values.push_back(value);
  }
  for (int i = 1; i < 30000; i += 3) values.push_back(static_cast<float>(i * M_PI_2));
  return values;
}

double finite(double x) { return x < -1e30 ? -1e30 : x; }

TEST_CASE("functions of one float are accurate over the whole range") {
  struct Case {
    Unary function;
    double (*exact)(double);
    double tolerance;
  };
  const Case cases[] = {
      {Unary::Identity, [](double x) { return x; }, 0},
      {Unary::Neg, [](double x) { return -x; }, 0},
      {Unary::Abs, [](double x) { return std::abs(x); }, 0},
      {Unary::Sign, [](double x) { return x > 0   ? 1
                                          : x < 0 ? -1
                                                  : x + 0; }, 0},
      {Unary::Floor, [](double x) { return std::floor(x); }, 0},
      {Unary::Ceil, [](double x) { return std::ceil(x); }, 0},
      {Unary::Round, [](double x) { return std::nearbyint(x); }, 0},
      {Unary::Sqrt, [](double x) { return std::sqrt(x); }, 0.5},
      {Unary::Exp, [](double x) { return std::exp(x); }, 2.5},
      {Unary::Log, [](double x) { return std::log(x); }, 2},
      {Unary::Sin, [](double x) { return std::sin(x); }, 2},
      {Unary::Cos, [](double x) { return std::cos(x); }, 2},
      {Unary::Tanh, [](double x) { return std::tanh(x); }, 3},
      {Unary::Erf, [](double x) { return std::erf(x); }, 2},
      {Unary::Sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, 4},
      {Unary::Silu, [](double x) { return finite(x) / (1 + std::exp(-x)); }, 5},
      {Unary::Gelu, [](double x) { return finite(x) * std::erfc(-x * M_SQRT1_2) / 2; }, 8},
      {Unary::HardSwish, [](double x) { return finite(x) * std::clamp(x + 3, 0.0, 6.0) / 6; }, 3},
  };
  const std::vector<float> x = arguments();
  for (const Case& c : cases) {
    const std::vector<float> y = apply(c.function, x);
    double worst = 0;
    float where = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      const double exact = c.exact(x[i]);
      const bool wrong_zero = c.tolerance == 0 && !same_bits<double>(y[i], exact);
      const double error = wrong_zero ? kInf : error_of(y[i], exact);
      if (error > worst) {
        worst = error;
        where = x[i];
      }
    }
    INFO("function ", static_cast<int>(c.function), " at ", where);
    CHECK(worst <= c.tolerance);
  }
}

TEST_CASE("the tanh form of GELU follows its formula") {
  const std::vector<float> x = arguments();
  std::vector<double> expected;
  expected.reserve(x.size());
  for (const double v : x) {
    expected.push_back(finite(v) / 2 *
                       (1 + std::tanh(std::sqrt(M_2_PI) * (v + 0.044715 * v * v * v))));
  }
  check_close(apply(Unary::GeluTanh, x), expected, 3e-7);
}

TEST_CASE("the fast forms of SiLU and GELU keep their bounds, also relative to small arguments") {
  std::vector<float> x = arguments();
  for (int i = -20000; i <= 20000; ++i) x.push_back(static_cast<float>(i) / 1000);
  const std::vector<float> silu = apply(Unary::FastSilu, x, {});
  const std::vector<float> gelu = apply(Unary::FastGelu, x, {});
  size_t wrong = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const double v = finite(x[i]);
    const auto near = [&](double got, double exact, double bound) {
      if (!std::isfinite(exact)) return std::isnan(exact) ? std::isnan(got) : got == exact;
      return std::abs(got - exact) <= std::min(bound, 0.002 * std::abs(v) + 1e-37);
    };
    wrong += near(silu[i], v / (1 + std::exp(-v)), 0.0007) ? 0 : 1;
    wrong += near(gelu[i], v * std::erfc(-v * M_SQRT1_2) / 2, 0.0003) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a clamp keeps NaN, at every length") {
  for (const size_t length : test_lengths()) {
    std::vector<float> x = Random().reals(length, -9, 9);
    x[length / 2] = kNan;
    const std::vector<float> y = apply(Unary::Identity, x, {0, 6});
    for (float& value : x) value = std::clamp(value, 0.0F, 6.0F);
    check_same(y, x);
  }
}

TEST_CASE("a zero keeps its sign through GELU, its relatives, and a bound of the other sign") {
  std::vector<float> zeros(43, 0.0F);
  for (size_t i = 0; i < zeros.size(); i += 3) zeros[i] = -0.0F;
  for (const Unary function :
       {Unary::Identity, Unary::Tanh, Unary::Silu, Unary::Gelu, Unary::GeluTanh, Unary::HardSwish,
        Unary::FastSilu, Unary::FastGelu}) {
    INFO("function ", static_cast<int>(function));
    check_same(apply(function, zeros, {}), zeros);
    check_same(apply(function, zeros, {0.0F, kInf}), zeros);
    check_same(apply(function, zeros, {-kInf, -0.0F}), zeros);
  }
  // The tail of GELU underflows from below.
  check_same(apply(Unary::Gelu, std::vector(43, -20.0F), {}), std::vector(43, -0.0F));
}

TEST_CASE("functions of two floats agree with C, special cases included") {
  std::vector<float> a;
  std::vector<float> b;
  const auto add = [&](double x, double y) {
    a.push_back(static_cast<float>(x));
    b.push_back(static_cast<float>(y));
  };
  for (const float x : special_floats()) {
    for (const float y : special_floats()) add(x, y);
  }
  Random random;
  for (int i = 0; i < 5001; ++i) {
    add(random.real(-20, 20), random.integer(-40, 40));
    add(std::exp(random.real(-100, 88)), random.real(-2, 2));
    add(random.real(0.99F, 1.01F), random.real(-1e4F, 1e4F));
  }
  const auto expect = [&](float (*function)(float, float)) {
    std::vector<float> values(a.size());
    std::transform(a.begin(), a.end(), b.begin(), values.begin(), function);
    return values;
  };
  const std::pair<Binary, float (*)(float, float)> exact[] = {
      {Binary::Add, [](float x, float y) { return x + y; }},
      {Binary::Sub, [](float x, float y) { return x - y; }},
      {Binary::Mul, [](float x, float y) { return x * y; }},
      {Binary::Div, [](float x, float y) { return x / y; }},
      {Binary::Rem, [](float x, float y) { return std::fmod(x, y); }},
      {Binary::Min, [](float x, float y) { return std::isnan(x) || x < y ? x : y; }},
      {Binary::Max, [](float x, float y) { return std::isnan(x) || x > y ? x : y; }},
      {Binary::Prelu, [](float x, float y) { return x >= 0 ? x : x * y; }},
  };
  for (const auto& [function, reference] : exact) {
    check_same(apply<float>(function, a, b), expect(reference));
  }

  const auto powers = apply<float>(Binary::Pow, a, b);
  const auto equal = apply<uint8_t>(Binary::Equal, a, b);
  const auto less = apply<uint8_t>(Binary::Less, a, b);
  const auto at_most = apply<uint8_t>(Binary::LessEqual, a, b);
  for (size_t i = 0; i < a.size(); ++i) {
    INFO(a[i], " and ", b[i]);
    const double power = std::pow(double{a[i]}, double{b[i]});
    REQUIRE(error_of(powers[i], power) <= 0.51);
    REQUIRE((std::isnan(power) || std::signbit(powers[i]) == std::signbit(power)));
    REQUIRE(equal[i] == (a[i] == b[i]));
    REQUIRE(less[i] == (a[i] < b[i]));
    REQUIRE(at_most[i] == (a[i] <= b[i]));
  }
}

}  // namespace
}  // namespace rt::test
