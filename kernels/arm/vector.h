// What the ARM integer products share. They are compiled once for each set, where RT_DOTPROD or
// RT_I8MM names the extension. This file covers the differences between AArch64 and ARMv7.
#pragma once

#include <arm_neon.h>

#include "kernels/inline.h"
#include "kernels/integer_kernels.h"
#include "kernels/packing.h"

// A set borrows what its extension cannot speed up from the sets before it.
namespace rt::kernels::neon {
void integer_depthwise(const Depthwise& tile);
extern const PackedDepthwiseKernels kPackedDepthwise;
}  // namespace rt::kernels::neon
namespace rt::kernels::dotprod {
extern const PackedDepthwiseKernels kPackedDepthwise;
}  // namespace rt::kernels::dotprod

namespace rt::kernels::RT_ISA {

/// Adds and subtracts in wrapping arithmetic, which GCC's signed intrinsics do not promise.
RT_INLINE int32x4_t add(int32x4_t a, int32x4_t b) {
  return vreinterpretq_s32_u32(vaddq_u32(vreinterpretq_u32_s32(a), vreinterpretq_u32_s32(b)));
}
RT_INLINE int32x4_t subtract(int32x4_t a, int32x4_t b) {
  return vreinterpretq_s32_u32(vsubq_u32(vreinterpretq_u32_s32(a), vreinterpretq_u32_s32(b)));
}
RT_INLINE int16x8_t subtract(int16x8_t a, int16x8_t b) {
  return vreinterpretq_s16_u16(vsubq_u16(vreinterpretq_u16_s16(a), vreinterpretq_u16_s16(b)));
}

// The GEMM loops are made of single instructions in volatile assembly, which stay in the order in
// which they are written. That order fits the registers, and spaces out what an in-order core would
// wait for. Given intrinsics, the compiler regroups them, copies registers and spills.
//
// A widening multiplication takes half of a vector of weights: the lower for half 0, else the
// upper. `Four` is its other operand, four bytes over and over.
#if defined(__aarch64__)
inline constexpr size_t kRegisters = 32;
using Four = uint32x4_t;
#define RT_FOUR(operation) operation##q_dup_u32
#define RT_ON_HALF(operation, constraint)                                                      \
  if (half == 0) {                                                                             \
    asm volatile("s" operation " %0.8h, %1.8b, %2.8b" : constraint(sums) : "w"(w), "w"(x));    \
  } else {                                                                                     \
    asm volatile("s" operation "2 %0.8h, %1.16b, %2.16b" : constraint(sums) : "w"(w), "w"(x)); \
  }

RT_INLINE int8x16_t load_in_order(const void* from) {
  int8x16_t x;
  asm volatile("ldr %q0, %1" : "=w"(x) : "m"(*static_cast<const int8x16_t*>(from)));
  return x;
}
/// Moves on past the four bytes.
RT_INLINE Four load_four_in_order(const uint8_t*& from) {
  Four x;
  asm volatile("ld1r {%0.4s}, [%1], #4"
               : "=w"(x), "+r"(from)
               : "m"(*reinterpret_cast<const uint8_t(*)[4]>(from)));
  return x;
}
/// The upper half is zero.
RT_INLINE int8x16_t load_half_in_order(const void* from) {
  int8x16_t x;
  asm volatile("ldr %d0, %1" : "=w"(x) : "m"(*static_cast<const int8x8_t*>(from)));
  return x;
}
template <class Vector>
RT_INLINE void load_two_in_order(const void* from, Vector& first, Vector& second) {
#if defined(__clang__)
#define RT_PAIR_ADDRESS "Q"
#else
#define RT_PAIR_ADDRESS "Ump"
#endif
  const auto* both = static_cast<const int8x16_t*>(from);
  asm volatile("ldp %q0, %q1, %2"
               : "=w"(first), "=w"(second)
               : RT_PAIR_ADDRESS(both[0]), "m"(both[1]));
}
RT_INLINE int16x8_t add_pairs_in_order(int16x8_t a, int16x8_t b) {
  int16x8_t sums;
  asm volatile("addp %0.8h, %1.8h, %2.8h" : "=w"(sums) : "w"(a), "w"(b));
  return sums;
}
/// The lower halves of both for half 0, or else the upper.
RT_INLINE uint64x2_t zip_halves(uint64x2_t a, uint64x2_t b, size_t half) {
  return half == 0 ? vzip1q_u64(a, b) : vzip2q_u64(a, b);
}
RT_INLINE void add_widened(int16x8_t& sums, int8x16_t bytes) {
  asm volatile("sadalp %0.8h, %1.16b" : "+w"(sums) : "w"(bytes));
}
/// Adds two neighbouring lanes of `words` to each sum.
RT_INLINE void add_widened(int32x4_t& sums, int16x8_t words) {
  asm volatile("sadalp %0.4s, %1.8h" : "+w"(sums) : "w"(words));
}
RT_INLINE int32x4_t add_word_product(int32x4_t sums, size_t half, int16x8_t w, int16x8_t x) {
  return half == 0 ? vmlal_s16(sums, vget_low_s16(w), vget_low_s16(x)) : vmlal_high_s16(sums, w, x);
}
/// The sums of neighbouring lanes, first those of `a`.
RT_INLINE int32x4_t add_pairs(int32x4_t a, int32x4_t b) { return vpaddq_s32(a, b); }
#else
inline constexpr size_t kRegisters = 16;
using Four = uint32x2_t;
#define RT_FOUR(operation) operation##_dup_u32
#define RT_ON_HALF(operation, constraint)                                                \
  if (half == 0) {                                                                       \
    asm volatile("v" operation ".s8 %q0, %e1, %P2" : constraint(sums) : "w"(w), "w"(x)); \
  } else {                                                                               \
    asm volatile("v" operation ".s8 %q0, %f1, %P2" : constraint(sums) : "w"(w), "w"(x)); \
  }

/// vldr needs an address that is a multiple of four, but unlike vld1 it takes an offset.
RT_INLINE int8x16_t load_in_order(const void* from) {
  const auto* halves = static_cast<const int8x8_t*>(from);
  int8x16_t x;
  asm volatile("vldr %e0, %1\n\tvldr %f0, %2" : "=w"(x) : "Uv"(halves[0]), "Uv"(halves[1]));
  return x;
}
RT_INLINE Four load_four_in_order(const uint8_t*& from) {
  Four x;
  asm volatile("vld1.32 {%P0[]}, [%1]!"
               : "=w"(x), "+r"(from)
               : "m"(*reinterpret_cast<const uint8_t(*)[4]>(from)));
  return x;
}
template <class Vector>
RT_INLINE void load_two_in_order(const void* from, Vector& first, Vector& second) {
  first = reinterpret_cast<Vector>(load_in_order(from));
  second = reinterpret_cast<Vector>(load_in_order(static_cast<const Vector*>(from) + 1));
}
RT_INLINE int16x8_t add_pairs_in_order(int16x8_t a, int16x8_t b) {
  return vcombine_s16(vpadd_s16(vget_low_s16(a), vget_high_s16(a)),
                      vpadd_s16(vget_low_s16(b), vget_high_s16(b)));
}
RT_INLINE uint64x2_t zip_halves(uint64x2_t a, uint64x2_t b, size_t half) {
  return uint64x2_t{a[half], b[half]};
}
RT_INLINE void add_widened(int16x8_t& sums, int8x16_t bytes) {
  asm volatile("vpadal.s8 %q0, %q1" : "+w"(sums) : "w"(bytes));
}
RT_INLINE void add_widened(int32x4_t& sums, int16x8_t words) {
  asm volatile("vpadal.s16 %q0, %q1" : "+w"(sums) : "w"(words));
}
RT_INLINE int32x4_t add_word_product(int32x4_t sums, size_t half, int16x8_t w, int16x8_t x) {
  return half == 0 ? vmlal_s16(sums, vget_low_s16(w), vget_low_s16(x))
                   : vmlal_s16(sums, vget_high_s16(w), vget_high_s16(x));
}
RT_INLINE int32x4_t add_pairs(int32x4_t a, int32x4_t b) {
  return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)),
                      vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
}
#endif

RT_INLINE void set_product(int16x8_t& sums, size_t half, int8x16_t w, Four x) {
  RT_ON_HALF("mull", "=w");
}
RT_INLINE void add_product(int16x8_t& sums, size_t half, int8x16_t w, Four x) {
  RT_ON_HALF("mlal", "+w");
}
RT_INLINE void subtract_product(int16x8_t& sums, size_t half, int8x16_t w, Four x) {
  RT_ON_HALF("mlsl", "+w");
}

/// Keeps the addition in its place, where an in-order core can issue it beside a multiplication,
/// and keeps the compiler from deriving a pointer for each load.
template <size_t kBytes, class T>
RT_INLINE void advance_in_order(const T*& pointer) {
  asm volatile("add %0, %0, %1" : "+r"(pointer) : "n"(kBytes));
}

}  // namespace rt::kernels::RT_ISA
