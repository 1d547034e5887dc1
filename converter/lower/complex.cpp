#include "converter/lower/complex.h"

#include "converter/error.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

Value negated(Value x) { return x ? unary(UnaryFunction::Neg, x) : x; }

}  // namespace

Value Complex::imaginary_or_zeros() const {
  return imaginary ? imaginary : expand(scalar_like(real, 0), real.shape());
}

Complex parts_of(Value x) {
  if (x.rank() == 0 || x.size(-1) != 2) {
    fail("the last axis of {} must hold a real and an imaginary part", to_string(x.shape()));
  }
  if (const Node* joined = x.from(Op::Concat);
      joined != nullptr && joined->attributes.axis == x.rank() - 1 && joined->inputs.size() == 2) {
    return {squeeze(joined->inputs[0], -1), squeeze(joined->inputs[1], -1)};
  }
  return {slice_at(x, -1, 0), slice_at(x, -1, 1)};
}

Value interleaved(Complex z) {
  const Value imaginary = z.imaginary_or_zeros();
  const Sizes shape = broadcast_shape(z.real.shape(), imaginary.shape());
  return stack({expand(z.real, shape), expand(imaginary, shape)}, -1);
}

Complex conjugate(Complex z) { return {z.real, negated(z.imaginary)}; }

Complex sum(Complex a, Complex b) {
  return {a.real + b.real, add_optional(a.imaginary, b.imaginary)};
}

Complex product(Complex a, Complex b, const std::function<Value(Value, Value)>& multiply) {
  const auto term = [&](Value x, Value y) { return x && y ? multiply(x, y) : Value(); };
  Value real = multiply(a.real, b.real);
  if (const Value both = term(a.imaginary, b.imaginary)) real = real - both;
  const Value first = term(a.real, b.imaginary);
  return {real, add_optional(first, term(a.imaginary, b.real))};
}

Complex product(Complex a, Complex b) {
  return product(a, b, [](Value x, Value y) { return x * y; });
}

Complex quotient(Complex a, Complex b) {
  Value divisor = b.real;
  if (b.imaginary) {
    // The scaling keeps the squares from leaving the range of a float.
    const Value scale = maximum(abs(b.real), abs(b.imaginary));
    const Complex unit = {b.real / scale, b.imaginary / scale};
    a = product(a, conjugate(unit));
    divisor = product(b, conjugate(unit)).real;
  }
  return {a.real / divisor, a.imaginary ? a.imaginary / divisor : Value()};
}

Value magnitude(Complex z) {
  if (!z.imaginary) return abs(z.real);
  const Value first = square(z.real);
  return sqrt(first + square(z.imaginary));
}

Value phase(Complex z) { return atan2(z.imaginary_or_zeros(), z.real); }

Complex polar(Value magnitude, Value phase) {
  return {magnitude * unary(UnaryFunction::Cos, phase),
          magnitude * unary(UnaryFunction::Sin, phase)};
}

}  // namespace rt::converter::lower
