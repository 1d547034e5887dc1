#include "kernels/drivers/integers.h"

#include "kernels/drivers/pieces.h"

namespace rt::kernels {
namespace {

bool is_signed(Element type) {
  return type == Element::Int8 || type == Element::Int16 || type == Element::Int32 ||
         type == Element::Int64;
}

template <class T>
void widen_from(const void* x, size_t first, size_t count, int64_t* values) {
  const T* from = static_cast<const T*>(x) + first;
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number here.
  for (size_t i = 0; i < count; ++i) values[i] = from[i];
}

template <class T>
void narrow_to(const int64_t* values, size_t count, void* y, size_t first) {
  T* to = static_cast<T*>(y) + first;
  for (size_t i = 0; i < count; ++i) to[i] = static_cast<T>(values[i]);
}

uint64_t power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

/// The arithmetic is unsigned wherever it could overflow.
uint64_t apply(Binary function, Element type, int64_t a, int64_t b, bool& divided_by_zero) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (function) {
    case Binary::Add: return x + y;
    case Binary::Sub: return x - y;
    case Binary::Mul: return x * y;
    case Binary::Div:
    case Binary::Rem: {
      const bool quotient = function == Binary::Div;
      divided_by_zero |= b == 0;
      if (b == 0) return 0;
      if (type == Element::UInt64) return quotient ? x / y : x % y;
      if (b == -1) return quotient ? -x : 0;
      return static_cast<uint64_t>(quotient ? a / b : a % b);
    }
    case Binary::Min: return is_less(type, a, b) ? x : y;
    case Binary::Max: return is_less(type, a, b) ? y : x;
    case Binary::Pow:
      if (!is_less(type, b, 0) || a == 1 || a == -1) return power(x, y);
      divided_by_zero |= a == 0;
      return 0;
    case Binary::Prelu: return is_less(type, a, 0) ? x * y : x;
    case Binary::Equal: return a == b ? 1 : 0;
    case Binary::Less: return is_less(type, a, b) ? 1 : 0;
    case Binary::LessEqual: return is_less(type, b, a) ? 0 : 1;
    case Binary::And: return x & y;
    case Binary::Or: return x | y;
    case Binary::Xor: return x ^ y;
    case Binary::ShiftLeft: return y < 8 * bytes_of(type) ? x << y : 0;
    case Binary::ShiftRight:
      if (y >= 8 * bytes_of(type)) return is_less(type, a, 0) ? UINT64_MAX : 0;
      return type == Element::UInt64 ? x >> y : static_cast<uint64_t>(a >> y);
  }
  return 0;
}

}  // namespace

void widen(Element type, const void* x, size_t first, size_t count, int64_t* values) {
  switch (type) {
    case Element::Bool:
      for (size_t i = 0; i < count; ++i) {
        values[i] = static_cast<const uint8_t*>(x)[first + i] != 0 ? 1 : 0;
      }
      break;
    case Element::UInt8: widen_from<uint8_t>(x, first, count, values); break;
    case Element::Int8: widen_from<int8_t>(x, first, count, values); break;
    case Element::UInt16: widen_from<uint16_t>(x, first, count, values); break;
    case Element::Int16: widen_from<int16_t>(x, first, count, values); break;
    case Element::UInt32: widen_from<uint32_t>(x, first, count, values); break;
    case Element::Int32: widen_from<int32_t>(x, first, count, values); break;
    default: widen_from<int64_t>(x, first, count, values);
  }
}

void narrow(Element type, const int64_t* values, size_t count, void* y, size_t first) {
  if (type == Element::Bool) {
    for (size_t i = 0; i < count; ++i) static_cast<uint8_t*>(y)[first + i] = values[i] != 0 ? 1 : 0;
    return;
  }
  switch (bytes_of(type)) {
    case 1: narrow_to<uint8_t>(values, count, y, first); break;
    case 2: narrow_to<uint16_t>(values, count, y, first); break;
    case 4: narrow_to<uint32_t>(values, count, y, first); break;
    default: narrow_to<uint64_t>(values, count, y, first);
  }
}

int64_t highest_of(Element type) {
  if (type == Element::Bool) return 1;
  return static_cast<int64_t>(UINT64_MAX >> (64 - 8 * bytes_of(type) + (is_signed(type) ? 1 : 0)));
}

int64_t lowest_of(Element type) { return is_signed(type) ? -highest_of(type) - 1 : 0; }

void apply_to_integers(Unary function, Element type, int64_t* values, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const bool negative = is_less(type, values[i], 0);
    if (function == Unary::Neg || (function == Unary::Abs && negative)) {
      values[i] = static_cast<int64_t>(-static_cast<uint64_t>(values[i]));
    } else if (function == Unary::Sign && values[i] != 0) {
      values[i] = negative ? -1 : 1;
    }
  }
}

bool apply_to_integers(Binary function, Element type, int64_t* a, const int64_t* b, size_t count) {
  bool divided_by_zero = false;
  for (size_t i = 0; i < count; ++i) {
    a[i] = static_cast<int64_t>(apply(function, type, a[i], b[i], divided_by_zero));
  }
  return !divided_by_zero;
}

}  // namespace rt::kernels
