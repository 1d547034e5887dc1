#include "runtime/core/base/size.h"

#include <algorithm>

namespace rt {

Size apply(Arithmetic op, Size a, Size b) {
  if (a == Size::kInvalid || b == Size::kInvalid) return Size::kInvalid;
  if (!a.known()) return a.algebra()->apply(op, a, b);
  if (!b.known()) return b.algebra()->apply(op, a, b);

  const int64_t x = a.value();
  const int64_t y = b.value();
  int64_t result = 0;
  switch (op) {
    case Arithmetic::Add: return __builtin_add_overflow(x, y, &result) ? Size::kInvalid : result;
    case Arithmetic::Sub: return __builtin_sub_overflow(x, y, &result) ? Size::kInvalid : result;
    case Arithmetic::Mul: return __builtin_mul_overflow(x, y, &result) ? Size::kInvalid : result;
    case Arithmetic::Div:
      if (y == 0) return Size::kInvalid;
      return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
    case Arithmetic::Min: return std::min(x, y);
    case Arithmetic::Max: return std::max(x, y);
  }
  return Size::kInvalid;
}

bool may_equal(Size a, Size b) { return may_be_at_most(a, b) && may_be_at_most(b, a); }

bool may_equal(const Sizes& a, const Sizes& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](Size x, Size y) { return may_equal(x, y); });
}

bool may_be_at_most(Size a, Size b) {
  // The algebra resolves a minimum whenever the ranges of the dimensions decide it.
  const Size slack = b - a;
  return min(slack, -1) != slack;
}

}  // namespace rt
