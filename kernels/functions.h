// What element-wise kernels and reductions apply, and to which types. Each enum is in the order of
// the schema's, which says what the values mean.
#pragma once

#include <cstdint>

namespace rt::kernels {

enum class Unary : uint8_t {
  Identity,
  Neg,
  Abs,
  Sign,
  Floor,
  Ceil,
  Round,
  Sqrt,
  Exp,
  Log,
  Sin,
  Cos,
  Tanh,
  Erf,
  Sigmoid,
  Silu,
  Gelu,
  GeluTanh,
  HardSwish,
  FastSilu,
  FastGelu,
};

enum class Binary : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Min,
  Max,
  Pow,
  Rem,
  Prelu,
  Equal,
  Less,
  LessEqual,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
};

enum class Reduction : uint8_t { Sum, Mean, Max, Min, Product, ArgMax, ArgMin };

/// In the order of rt::DType.
enum class Element : uint8_t {
  Float32,
  UInt8,
  Int8,
  Int32,
  Int64,
  Bool,
  Int16,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float64,
};

}  // namespace rt::kernels
