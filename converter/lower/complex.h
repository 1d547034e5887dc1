// Complex numbers. A tensor holds them as floats, with a last axis for the two parts.
#pragma once

#include <functional>

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// The parts broadcast to each other. An absent imaginary part is zero.
struct Complex {
  Value real, imaginary;

  Value imaginary_or_zeros() const;
};

/// It undoes interleaved() without adding a node, so that a chain of arithmetic moves no data.
Complex parts_of(Value x);
Value interleaved(Complex z);

Complex conjugate(Complex z);
Complex sum(Complex a, Complex b);
/// `multiply` is linear in each of its real operands, as a matrix product is.
Complex product(Complex a, Complex b, const std::function<Value(Value, Value)>& multiply);
Complex product(Complex a, Complex b);
Complex quotient(Complex a, Complex b);
Value magnitude(Complex z);
/// From -π to π.
Value phase(Complex z);
Complex polar(Value magnitude, Value phase);

}  // namespace rt::converter::lower
