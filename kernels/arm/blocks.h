// What the ARM block products share. blocks.cpp takes the rows of a prompt, and blocks_row.cpp the
// lone row of a generated token.
#pragma once

#include <utility>

#include "kernels/arm/block_table.h"
#include "kernels/arm/vector.h"

#if defined(RT_DOTPROD) || defined(RT_I8MM)
#define RT_HAS_SDOT
#endif

// I8MM has nothing for a lone row, so that set borrows these.
#if defined(RT_HAS_SDOT)
#define RT_LONE_ROW_ISA dotprod
#else
#define RT_LONE_ROW_ISA neon
#endif
namespace rt::kernels::RT_LONE_ROW_ISA {
void pack_lone_row(const BlockRows& row, const PackedBlockProduct& product);
void multiply_lone_row(const PackedBlockProduct& product);
}  // namespace rt::kernels::RT_LONE_ROW_ISA

namespace rt::kernels::RT_ISA {

namespace blocks {

/// A group is four k. A panel's weights for one group fill a cache line, and four vectors.
inline constexpr size_t kGroup = 4;
inline constexpr size_t kLine = kGroup * kPanel;
inline constexpr size_t kLineVectors = 4;

/// Calls `body<i>()` for each i below `kCount`, where an instruction needs a constant lane.
template <size_t kCount, class Body>
RT_INLINE void repeat(const Body& body) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) RT_INLINE_LAMBDA {
    (body.template operator()<kIndex>(), ...);
  }
  (std::make_index_sequence<kCount>());
}

/// Makes the compiler have a vector ready here, and forget where it came from. That holds the
/// instructions in the order in which they are written, which fits the registers.
template <class Vector>
RT_INLINE void pin(Vector& x) {
  asm volatile("" : "+w"(x));
}
/// The same for a pointer, from which the compiler would derive one for each load.
template <class T>
RT_INLINE void pin(T*& pointer) {
  asm volatile("" : "+r"(pointer));
}

RT_INLINE void prefetch(const void* from, size_t offset) {
  constexpr int kSecondLevel = 2;
  const uintptr_t address = reinterpret_cast<uintptr_t>(from) + offset;
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, kSecondLevel);
}

/// Calls `body<kBlock>()`. The loops are unrolled for whole blocks of the two usual lengths, and
/// kBlock is 0 for any other.
template <class Body>
RT_INLINE void with_block_length(size_t block, size_t depth, const Body& body) {
  if (block == 64 && depth % 64 == 0) {
    body.template operator()<64>();
  } else if (block == 32 && depth % 32 == 0) {
    body.template operator()<32>();
  } else {
    body.template operator()<0>();
  }
}

/// Without sdot, a product of 8 bits has little to gain from unrolling, and the compiler loses more
/// by copying registers.
constexpr size_t unrolled_length([[maybe_unused]] int bits, size_t block) {
#if defined(RT_HAS_SDOT)
  return block;
#else
  return bits == 4 ? block : 0;
#endif
}

/// How many k one turn of the innermost loop takes.
constexpr size_t step_of(size_t block) { return block != 0 ? block : kDepthStep; }

RT_INLINE BlockPanel panel_at(const PackedBlockProduct& product, size_t index) {
  BlockPanel panel = product.first;
  const size_t bytes = panel.depth * (kPanel * static_cast<size_t>(product.bits) / 8);
  panel.weights = static_cast<const int8_t*>(panel.weights) + index * bytes;
  panel.scales += index * product.blocks * kPanel;
  if (panel.zeros != nullptr) panel.zeros += index * product.blocks * kPanel;
  return panel;
}

RT_INLINE int8x16_t low_nibbles(int8x16_t x) { return vandq_s8(x, vdupq_n_s8(15)); }
RT_INLINE int8x16_t high_nibbles(int8x16_t x) {
  return vreinterpretq_s8_u8(vshrq_n_u8(vreinterpretq_u8_s8(x), 4));
}
/// The zero points of a block of four bits, biased as its nibbles are.
RT_INLINE int8x16_t biased_zeros(const int8_t* zeros, size_t block) {
  const int8x16_t eight = vdupq_n_s8(8);
  return zeros == nullptr ? eight : low_nibbles(veorq_s8(vld1q_s8(zeros + block * kPanel), eight));
}

#if defined(RT_HAS_SDOT)
/// Adds the products of four columns' weights with group `kLane` of `x`.
template <size_t kLane>
RT_INLINE void add_dots(int32x4_t& sums, int8x16_t w, int8x16_t x) {
  asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sums) : "w"(w), "w"(x), "n"(kLane));
}

/// The bits of the float 1.5 · 2^23. Adding an integer below 2^22 to them adds as much to the
/// float. So a sum that starts here becomes a float by one subtraction, which has four times the
/// throughput of scvtf on a Cortex-A76. Loading the start takes no vector unit at all.
inline constexpr int32_t kMagic = 0x4B400000;
alignas(kLine) constexpr int32_t kMagicLine[kPanel] = {
    kMagic, kMagic, kMagic, kMagic, kMagic, kMagic, kMagic, kMagic,
    kMagic, kMagic, kMagic, kMagic, kMagic, kMagic, kMagic, kMagic};

// ld1 needs consecutive registers. Left to choose them, GCC copies each sum to another one.
#define RT_LOAD_MAGIC(a, b, c, d)                                                  \
  register int32x4_t first asm(#a), second asm(#b), third asm(#c), fourth asm(#d); \
  asm volatile("ld1 {%0.4s, %1.4s, %2.4s, %3.4s}, %4"                              \
               : "=w"(first), "=w"(second), "=w"(third), "=w"(fourth)              \
               : "Q"(kMagicLine));                                                 \
  sums[0] = first, sums[1] = second, sums[2] = third, sums[3] = fourth

/// Starts four sums in one of three sets of registers.
RT_INLINE void load_magic(size_t set, int32x4_t* sums) {
  if (set == 0) {
    RT_LOAD_MAGIC(v20, v21, v22, v23);
  } else if (set == 1) {
    RT_LOAD_MAGIC(v24, v25, v26, v27);
  } else {
    RT_LOAD_MAGIC(v28, v29, v30, v31);
  }
}
#undef RT_LOAD_MAGIC

RT_INLINE float32x4_t less_magic(int32x4_t sums, int8x16_t magic) {
  float32x4_t x = vreinterpretq_f32_s32(sums);
  asm volatile("fsub %0.4s, %0.4s, %1.4s" : "+w"(x) : "w"(magic));
  return x;
}
#endif

}  // namespace blocks
}  // namespace rt::kernels::RT_ISA
