// Shape rules are written once, over Size. On the device every Size is a number. In the converter
// it may be a formula over named dimensions, and arithmetic on it goes to the converter's algebra.
#pragma once

#include <cstdint>
#include <limits>

#include "rt/tensor.h"

namespace rt {

class Size;

/// In the order of the operations of schema::SizeOp.
enum class Arithmetic : uint8_t { Add, Sub, Mul, Div, Min, Max };

class SizeAlgebra {
 public:
  /// At least one operand is a formula of this algebra. Equal formulas must get equal ids.
  virtual Size apply(Arithmetic op, Size a, Size b) = 0;

 protected:
  ~SizeAlgebra() = default;
};

class Size {
 public:
  /// The result of overflow or division by zero. It spreads, and no check accepts it as a size.
  static constexpr int64_t kInvalid = std::numeric_limits<int64_t>::min();

  constexpr Size(int64_t number = 0) : value_(number) {}
  constexpr Size(SizeAlgebra* algebra, int64_t id) : value_(id), algebra_(algebra) {}

  bool known() const { return algebra_ == nullptr; }
  /// The number if known(), otherwise the formula's id.
  int64_t value() const { return value_; }
  SizeAlgebra* algebra() const { return algebra_; }

  /// Whether the two are equal for every value of the dimensions.
  friend bool operator==(const Size&, const Size&) = default;

 private:
  int64_t value_;
  SizeAlgebra* algebra_ = nullptr;
};

using Sizes = BasicShape<Size>;

Size apply(Arithmetic op, Size a, Size b);
inline Size operator+(Size a, Size b) { return apply(Arithmetic::Add, a, b); }
inline Size operator-(Size a, Size b) { return apply(Arithmetic::Sub, a, b); }
inline Size operator*(Size a, Size b) { return apply(Arithmetic::Mul, a, b); }
/// Rounds down.
inline Size operator/(Size a, Size b) { return apply(Arithmetic::Div, a, b); }
inline Size operator%(Size a, Size b) { return a - a / b * b; }
inline Size min(Size a, Size b) { return apply(Arithmetic::Min, a, b); }
inline Size max(Size a, Size b) { return apply(Arithmetic::Max, a, b); }
inline Size ceil_div(Size a, Size b) { return (a + b - 1) / b; }

// Checks for shape rules. They are exact on numbers. On formulas they fail only if they never can
// hold, which leaves the verdict to the device.
bool may_equal(Size a, Size b);
bool may_equal(const Sizes& a, const Sizes& b);
bool may_be_at_most(Size a, Size b);

}  // namespace rt
