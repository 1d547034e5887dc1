// The strip of a block product for an out-of-order core with sdot. It needs every register, and
// leaves the core no time for the copies and the address arithmetic that a compiler adds.
#pragma once

#include "kernels/arm/blocks_strips.h"

namespace rt::kernels::RT_ISA::blocks {

/// The sums are in v8 to v19 and the totals in v20 to v31, two for each row. The operands are in v0
/// to v7. A block of 64 takes 16 sdot for each sum, and three more instructions, or with 8 bits
/// four.
template <int kBits, size_t kRows>
struct DotStrip {
  /// As in BlockLoop.
  template <size_t kBlock>
  RT_INLINE void multiply(Cursor& at, size_t depth, size_t block, BlockTotals to, size_t rows) {
    // In the macros, a to d are the sums of a row, or of a pair of rows.
    asm volatile(
        R"(
      .macro start_pair row, a, b, c, d
      .if \row < %c[rows]
        ld1 {\a\().4s-\d\().4s}, [%[magic]]
        .if %c[bits] == 8
          smlal \a\().4s, v4.4h, v5.h[\row]
          smlal2 \b\().4s, v4.8h, v5.h[\row]
          smlal \c\().4s, v4.4h, v5.h[\row + 1]
          smlal2 \d\().4s, v4.8h, v5.h[\row + 1]
        .endif
      .endif
      .endm

      .macro multiply_pair row, a, b, c, d, x, lane, left, right
      .if \row < %c[rows]
        sdot \a\().4s, \left\().16b, \x\().4b[\lane]
        sdot \b\().4s, \right\().16b, \x\().4b[\lane]
        sdot \c\().4s, \left\().16b, \x\().4b[\lane + 1]
        sdot \d\().4s, \right\().16b, \x\().4b[\lane + 1]
      .endif
      .endm

      .macro finish_row row, a, b, scales, left, right
      .if \row < %c[rows]
        fsub \a\().4s, \a\().4s, v3.4s
        fsub \b\().4s, \b\().4s, v3.4s
        fmul v6.4s, v4.4s, \scales\().s[\row & 3]
        fmul v7.4s, v5.4s, \scales\().s[\row & 3]
        fmla \left\().4s, \a\().4s, v6.4s
        fmla \right\().4s, \b\().4s, v7.4s
      .endif
      .endm

      .macro multiply_group lane, left, right
        multiply_pair 0, v8, v9, v10, v11, v0, \lane, \left, \right
        multiply_pair 2, v12, v13, v14, v15, v1, \lane, \left, \right
        multiply_pair 4, v16, v17, v18, v19, v2, \lane, \left, \right
      .endm

      .macro store_row row, left, right
      .if \row == %c[rows] - 1
        cmp %[rows_left], \row
        b.eq 3f
      .endif
      .if \row < %c[rows]
        st1 {\left\().4s, \right\().4s}, [%[to]], %[stride]
      .endif
      .endm

      .irp total, v20, v21, v22, v23, v24, v25, v26, v27, v28, v29, v30, v31
        movi \total\().2d, 0
      .endr
      ldr q3, [%[magic]]

    1:  // A block.
      .if %c[bits] == 8
        ldr q4, [%[weight_sums]], 64
        ldr q5, [%[inputs], 32]
        prfm pldl2keep, [%[next], 64]
      .endif
      prfm pldl2keep, [%[next]]
      add %[next], %[next], 16 * %c[bits]
      mov x9, %[inputs]
      add %[inputs], %[inputs], 48
      start_pair 0, v8, v9, v10, v11
      start_pair 2, v12, v13, v14, v15
      start_pair 4, v16, v17, v18, v19
      .if %c[step] == 16
        cmp %[left], %[block]
        csel x10, %[left], %[block], lo
      .endif

    2:  // A step.
      .irp k, 0, 8, 16, 24, 32, 40, 48, 56
      .if \k < %c[step]
        .if %c[rows] == 6
          ld1 {v0.16b-v2.16b}, [%[inputs]], 48
        .elseif %c[rows] == 4
          ld1 {v0.16b-v1.16b}, [%[inputs]], 32
        .else
          ld1 {v0.16b}, [%[inputs]], 16
        .endif
        ldp q4, q5, [%[weights], 16 * \k]
        ldp q6, q7, [%[weights], 16 * \k + 64]
        multiply_group 0, v4, v5
        multiply_group 2, v6, v7
      .endif
      .endr
      add %[weights], %[weights], 16 * %c[step]
      sub %[left], %[left], %c[step]
      .if %c[step] == 16
        subs x10, x10, 16
        b.ne 2b
      .endif

      ldp q0, q1, [x9]
      ldp q4, q5, [%[scales]], 64
      finish_row 0, v8, v9, v0, v20, v21
      finish_row 1, v10, v11, v0, v22, v23
      finish_row 2, v12, v13, v0, v24, v25
      finish_row 3, v14, v15, v0, v26, v27
      finish_row 4, v16, v17, v1, v28, v29
      finish_row 5, v18, v19, v1, v30, v31
      cbnz %[left], 1b

      store_row 0, v20, v21
      store_row 1, v22, v23
      store_row 2, v24, v25
      store_row 3, v26, v27
      store_row 4, v28, v29
      store_row 5, v30, v31
    3:
      .purgem store_row
      .purgem start_pair
      .purgem multiply_pair
      .purgem multiply_group
      .purgem finish_row
    )"
        : [to] "+&r"(to.data), [inputs] "+&r"(at.inputs), [weights] "+&r"(at.weights),
          [weight_sums] "+&r"(at.weight_sums), [scales] "+&r"(at.scales), [next] "+&r"(at.next),
          [left] "+&r"(depth)
        : [block] "r"(block), [stride] "r"(to.stride * sizeof(float)), [rows_left] "r"(rows),
          [magic] "r"(kMagicLine), [rows] "n"(kRows), [bits] "n"(kBits), [step] "n"(step_of(kBlock))
        : "cc", "memory", "x9", "x10", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9",
          "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22",
          "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
    static_assert(sizeof(RowTerms) == 48 && offsetof(RowTerms, offsets) == 32);
    static_assert(sizeof(WeightSums) == 64);
  }
};

}  // namespace rt::kernels::RT_ISA::blocks
