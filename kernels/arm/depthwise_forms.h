// The forms in which ARM multiplies the inputs and weights of a depthwise convolution. CellLayout
// describes the cells. A product takes a column of one or two rows, for eight channels, and goes
// into two vectors of sums. Each form has:
//
//   kInputShift    what packing subtracts from the inputs, to make them signed
//   kProductSteps  how many pairs of instructions make a product
//   filled_with    the cell of one input throughout
//   pack_rows      writes a column of two rows, for the first `kGroups` groups of a panel
//   weights_of     gives a row's cells of weights for both groups of a panel
//   join           makes a product's operand from the cells of its rows
//   multiply       adds a product to the sums of one of four pixels
#pragma once

#include <utility>

#include "kernels/arm/vector.h"
#include "kernels/depthwise_kernels.h"

namespace rt::kernels::RT_ISA {

inline constexpr size_t kGroup = CellLayout::kGroup;
inline constexpr size_t kPanelGroups = kPanel / kGroup;

using Cell = int8x16_t;
static_assert(sizeof(Cell) == CellLayout::kCellBytes);

template <size_t kRows>
struct Operand {
  Cell parts[kRows];
};

// Runs two instructions on the sums %0 and %1, the parts %2 and %3 of `x`, and %4 and %5 of `w`.
// Each pixel has registers of its own, since GCC would otherwise move the sums about, and an
// in-order core waits for each move.
#define RT_ADD_TO_PIXEL(instructions, x, w)                       \
  if constexpr (kPixel == 0) RT_ADD_IN(0, 1, instructions, x, w); \
  if constexpr (kPixel == 1) RT_ADD_IN(2, 3, instructions, x, w); \
  if constexpr (kPixel == 2) RT_ADD_IN(4, 5, instructions, x, w); \
  if constexpr (kPixel == 3) RT_ADD_IN(6, 7, instructions, x, w)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RT_ADD_IN(first, second, instructions, x, w)                                 \
  do {                                                                               \
    register int32x4_t low asm(RT_VECTOR_NAME #first) = sums[0];                     \
    register int32x4_t high asm(RT_VECTOR_NAME #second) = sums[1];                   \
    asm volatile(instructions                                                        \
                 : "+&w"(low), "+w"(high)                                            \
                 : "w"((x)[0]), "w"((x)[sizeof(x) / sizeof(Cell) - 1]), "w"((w)[0]), \
                   "w"((w)[sizeof(w) / sizeof(Cell) - 1]));                          \
    sums[0] = low;                                                                   \
    sums[1] = high;                                                                  \
  } while (false)
// NOLINTEND(bugprone-macro-parentheses)
#if defined(__aarch64__)
#define RT_VECTOR_NAME "v"
#else
#define RT_VECTOR_NAME "q"
#endif

/// A row is one line, widened to int16, which also holds a weight less its zero point.
struct Words {
  static constexpr CellLayout kLayout{.lines = 1};
  static constexpr uint8_t kInputShift = 0;
  static constexpr size_t kProductSteps = 1;

  RT_INLINE static Cell filled_with(uint8_t input) {
    return vreinterpretq_s8_u16(vdupq_n_u16(input));
  }

  template <size_t kGroups>
  RT_INLINE static void pack_rows(const uint8x16_t (&lines)[2], Cell* const (&to)[2]) {
    RT_UNROLL for (size_t row = 0; row < 2; ++row) {
      to[row][0] = vreinterpretq_s8_u16(vmovl_u8(vget_low_u8(lines[row])));
      if (kGroups == 2) to[row][1] = vreinterpretq_s8_u16(vmovl_u8(vget_high_u8(lines[row])));
    }
  }

  RT_INLINE static int8x16x2_t weights_of(const int8x16_t* lines) {
    return {vreinterpretq_s8_s16(vmovl_s8(vget_low_s8(lines[0]))),
            vreinterpretq_s8_s16(vmovl_s8(vget_high_s8(lines[0])))};
  }

  RT_INLINE static Operand<1> join(const Cell* rows) { return {rows[0]}; }

  template <size_t kPixel>
  RT_INLINE static void multiply(const Operand<1>& x, const Operand<1>& w, int32x4_t (&sums)[2]) {
#if defined(__aarch64__)
    RT_ADD_TO_PIXEL("smlal %0.4s, %2.4h, %4.4h\n\tsmlal2 %1.4s, %3.8h, %5.8h", x.parts, w.parts);
#else
    RT_ADD_TO_PIXEL("vmlal.s16 %q0, %e2, %e4\n\tvmlal.s16 %q1, %f3, %f5", x.parts, w.parts);
#endif
  }
};

#if defined(__aarch64__)
/// A row is two lines of interleaved bytes. A window that starts on the second takes weights that
/// lie one line lower.
struct InterleavedBytes {
  static constexpr CellLayout kLayout{.lines = 2};
  static constexpr uint8_t kInputShift = 128;

  RT_INLINE static Cell filled_with(uint8_t input) {
    return vreinterpretq_s8_u8(vdupq_n_u8(input ^ kInputShift));
  }

  template <size_t kGroups>
  RT_INLINE static void pack_rows(const uint8x16_t (&lines)[4], Cell* const (&to)[2]) {
    RT_UNROLL for (size_t row = 0; row < 2; ++row) {
      auto* bytes = reinterpret_cast<uint8_t*>(to[row]);
      const uint8x16_t upper = lines[2 * row];
      const uint8x16_t lower = lines[2 * row + 1];
      if constexpr (kGroups == 1) {
        vst2_u8(bytes,
                (uint8x8x2_t{vget_low_u8(upper) ^ kInputShift, vget_low_u8(lower) ^ kInputShift}));
      } else {
        vst2q_u8(bytes, (uint8x16x2_t{upper ^ kInputShift, lower ^ kInputShift}));
      }
    }
  }

  RT_INLINE static int8x16x2_t weights_of(const int8x16_t* lines) {
    return vzipq_s8(lines[0], lines[1]);
  }
};
#endif

#if defined(RT_DOTPROD)
#define RT_HAS_QUADS
/// Two rows are interleaved in registers, so that one dot product adds up to four taps.
struct Quads : InterleavedBytes {
  static constexpr size_t kProductSteps = 1;

  RT_INLINE static Operand<2> join(const Cell* rows) {
    Operand<2> quads;
    asm volatile("zip1 %0.8h, %2.8h, %3.8h\n\tzip2 %1.8h, %2.8h, %3.8h"
                 : "=&w"(quads.parts[0]), "=w"(quads.parts[1])
                 : "w"(rows[0]), "w"(rows[1]));
    return quads;
  }

  template <size_t kPixel>
  RT_INLINE static void multiply(const Operand<2>& x, const Operand<2>& w, int32x4_t (&sums)[2]) {
    RT_ADD_TO_PIXEL("sdot %0.4s, %2.16b, %4.16b\n\tsdot %1.4s, %3.16b, %5.16b", x.parts, w.parts);
  }
};
/// The set's form for any window.
using GeneralForm = Quads;
#else
using GeneralForm = Words;
#if defined(__aarch64__)
#define RT_HAS_PAIRS
/// For a 3×3 window. The products of two rows are added in int16, and then widened. That takes as
/// many instructions as Words does, but a third of them do not multiply, so a Cortex-A72 can use
/// both its pipes; and the cells take half the room.
///
/// The int16 overflows if the top and the bottom weight of a column are both -128.
struct Pairs : InterleavedBytes {
  static constexpr size_t kProductSteps = 3;

  RT_INLINE static Operand<2> join(const Cell* rows) { return {rows[0], rows[1]}; }

  /// One step of a product, so that a kernel can space them out.
  template <size_t kPixel, size_t kStep>
  RT_INLINE static void multiply_step(const Operand<2>& x, const Operand<2>& w,
                                      int16x8_t (&words)[2], int32x4_t (&sums)[2]) {
    if constexpr (kStep == 2) {
      RT_ADD_TO_PIXEL("sadalp %0.4s, %2.8h\n\tsadalp %1.4s, %3.8h", words, words);
    } else {
      const Four inputs = vreinterpretq_u32_s8(x.parts[kStep]);
      RT_UNROLL for (size_t half = 0; half < 2; ++half) {
        if (kStep == 0) set_product(words[half], half, w.parts[kStep], inputs);
        if (kStep == 1) add_product(words[half], half, w.parts[kStep], inputs);
      }
    }
  }

  template <size_t kPixel>
  RT_INLINE static void multiply(const Operand<2>& x, const Operand<2>& w, int32x4_t (&sums)[2]) {
    int16x8_t words[2] = {};
    multiply_step<kPixel, 0>(x, w, words, sums);
    multiply_step<kPixel, 1>(x, w, words, sums);
    multiply_step<kPixel, 2>(x, w, words, sums);
  }
};
#endif
#endif

template <size_t kRows>
RT_INLINE void load_operand(const Cell* from, Operand<kRows>& operand) {
  RT_UNROLL for (size_t i = 0; i < kRows; ++i) operand.parts[i] = load_in_order(from + i);
}

/// The constants of a group. Its weights follow, as [phases][products][taps of a line] of operands.
struct alignas(16) GroupTerms {
  /// What the sums start at.
  int32x4_t start[2];
  float scales[kGroup], bias[kGroup];
  /// Whether the sums include kRounderBits, and every real value fits an int16.
  bool small;

  RT_INLINE Cell* weights() { return reinterpret_cast<Cell*>(this + 1); }
  RT_INLINE const Cell* weights() const { return reinterpret_cast<const Cell*>(this + 1); }
};
static_assert(sizeof(GroupTerms) == CellLayout::kTermBytes);

RT_INLINE GroupTerms& terms_of(const PackedTile& tile, size_t group) {
  return *reinterpret_cast<GroupTerms*>(tile.constants + group * tile.constant_bytes);
}

RT_INLINE size_t row_stride_of(const PackedTile& tile) { return tile.columns * kPanelGroups; }

/// Calls `body.operator()<i>()` for each i below `kCount`.
template <size_t kCount, class Body>
RT_INLINE void unroll(const Body& body) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) RT_INLINE_LAMBDA {
    (body.template operator()<kIndex>(), ...);
  }
  (std::make_index_sequence<kCount>());
}

/// Keeps a pointer in a register of its own. The compiler would rather derive it from another for
/// each access, which takes more instructions.
template <class T>
RT_INLINE T* pinned(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

template <class Form>
void prepare_groups(const PackedTile& job, const int8_t* weights);
template <class Form>
void pack_cells(const PackedTile& job);

}  // namespace rt::kernels::RT_ISA
