// The scalar set calls fmaf(), and MinGW's rounds more than once. The linker finds this one first.
#include <bit>
#include <cstdint>

extern "C" float fmaf(float a, float b, float c) {
  // A double holds the product exactly, and Knuth's TwoSum gives what the addition loses.
  const double product = static_cast<double>(a) * b, sum = product + c;
  const double added = sum - product;
  const double lost = (product - (sum - added)) + (c - added);
  // An inexact sum moves to its odd neighbor, which is never a tie between two floats, so the
  // second rounding is right. With an infinity, `lost` is NaN.
  auto bits = std::bit_cast<uint64_t>(sum);
  if ((lost < 0 || lost > 0) && bits % 2 == 0) bits = (lost > 0) == (sum > 0) ? bits + 1 : bits - 1;
  return static_cast<float>(std::bit_cast<double>(bits));
}
