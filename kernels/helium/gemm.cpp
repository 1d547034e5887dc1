// NK16n4k keeps only four weights of a column side by side, and vmladav wants 16. A gather could
// fetch them, but reads its four words one by one. So only a single row gathers. For more, four
// columns are first transposed by an interleaving store, once for a whole block of rows.
//
// Loads alternate with arithmetic where they can, since the core overlaps an instruction with the
// next only if that goes to another unit. vmladav writes only even registers, which limits a tile
// to six sums.
#include "kernels/helium/gemm.h"

namespace rt::kernels::RT_ISA {

extern "C" {
/// Writes four columns as [vectors][4][16], each weight plus 128.
void rt_helium_transpose(const int8_t* weights, size_t vectors, uint8_t* columns);
/// Takes two of those columns, and leaves the other two of each row of sums alone.
void rt_helium_trios(const uint8_t* inputs, const uint8_t* columns, size_t vectors, int32_t* sums,
                     size_t rows);
/// For a depth of one vector, where all four columns stay in registers.
void rt_helium_shallow(const uint8_t* inputs, const uint8_t* columns, size_t rows, int32_t* sums);
}

__asm__(R"(
  .pushsection .text.rt_helium_gemm, "ax", %progbits
  .syntax unified
  .thumb

  .macro begin_gemm_function name
    .global \name
    .type \name, %function
    .p2align 2
  \name:
  .endm

  begin_gemm_function rt_helium_sum_rows
    push {lr}
  1:
    mov r12, #0
    dls lr, r2
  2:
    vldrb.u8 q0, [r0], #16
    vaddva.u8 r12, q0
    le lr, 2b
    str r12, [r3], #4
    subs r1, #1
    bne 1b
    pop {pc}
  .size rt_helium_sum_rows, . - rt_helium_sum_rows

  begin_gemm_function rt_helium_transpose
    push {lr}
    movs r3, #128
    dls lr, r1
  1:
    vldrw.u32 q3, [r0, #192]
    vadd.i8 q3, q3, r3
    vldrw.u32 q2, [r0, #128]
    vadd.i8 q2, q2, r3
    vldrw.u32 q1, [r0, #64]
    vadd.i8 q1, q1, r3
    vldrw.u32 q0, [r0], #256
    vadd.i8 q0, q0, r3
    vst40.32 {q0, q1, q2, q3}, [r2]
    vst41.32 {q0, q1, q2, q3}, [r2]
    vst42.32 {q0, q1, q2, q3}, [r2]
    vst43.32 {q0, q1, q2, q3}, [r2]!
    le lr, 1b
    pop {pc}
  .size rt_helium_transpose, . - rt_helium_transpose

  @ Three rows by two columns: 96 multiply-adds. The rows are at r1, r3 and r5 and the columns at
  @ r7. Each pointer first moves on by the bytes given.
  .macro multiply_trio multiply, column_step, first_step, second_step, third_step
    vldrb.u8 q0, [r7, #\column_step]!
    vldrb.u8 q2, [r1, #\first_step]!
    \multiply r0, q2, q0
    vldrb.u8 q1, [r7, #16]
    \multiply r2, q2, q1
    vldrb.u8 q3, [r3, #\second_step]!
    \multiply r4, q3, q0
    vldrb.u8 q2, [r5, #\third_step]!
    \multiply r6, q3, q1
    \multiply r8, q2, q0
    \multiply r10, q2, q1
  .endm

  begin_gemm_function rt_helium_trios
    push {r4-r11, lr}
    ldr r12, [sp, #36]
    sub r11, r2, #1                 @ The vectors after the first, which starts the sums.
    mov r9, r3
    mov r7, r1
    sub r5, r0, #16                 @ The last vector of the trio before.
  1:
    mov r1, r5
    add r3, r5, r11, lsl #4
    add r5, r5, r11, lsl #5
    multiply_trio vmladav.u8, 0, 16, 32, 48
    wls lr, r11, 3f
  2:
    multiply_trio vmladava.u8, 64, 16, 16, 16
    le lr, 2b
  3:
    strd r4, r6, [r9, #16]
    strd r8, r10, [r9, #32]
    strd r0, r2, [r9], #48
    sub r7, r7, r11, lsl #6
    subs r12, #3
    bne 1b
    pop {r4-r11, pc}
  .size rt_helium_trios, . - rt_helium_trios

  begin_gemm_function rt_helium_shallow
    push {r4, r6, r8, lr}
    vpush {d8-d9}
    .irp column, 0, 1, 2, 3
      vldrb.u8 q\column, [r1, #16 * \column]
    .endr
    dls lr, r2
  1:
    vldrb.u8 q4, [r0], #16
    vmladav.u8 r2, q4, q0
    vmladav.u8 r4, q4, q1
    vmladav.u8 r6, q4, q2
    vmladav.u8 r8, q4, q3
    strd r2, r4, [r3], #8
    strd r6, r8, [r3], #8
    le lr, 1b
    vpop {d8-d9}
    pop {r4, r6, r8, pc}
  .size rt_helium_shallow, . - rt_helium_shallow

  @ One row by four columns. q0 has the addresses of the first column's four words.
  begin_gemm_function rt_helium_row
    push {r4-r10, lr}
    ldr r12, [sp, #32]
    movs r4, #0
    vidup.u32 q0, r4, #8
    vshl.i32 q0, q0, #3
    sub r1, r1, #256
    vadd.i32 q0, q0, r1
    lsls r7, r2, #8
    rsb r7, r7, #16                 @ From the end of four columns to the start of the next four.
    movs r5, #128
  1:
    .irp sum, r4, r6, r8, r10
      mov \sum, #0
    .endr
    mov r1, r0
    dls lr, r2
  2:
    vldrw.u32 q2, [q0, #256]!
    vadd.i8 q2, q2, r5
    vldrb.u8 q1, [r1], #16
    vmladava.u8 r4, q1, q2
    vldrw.u32 q3, [q0, #4]
    vadd.i8 q3, q3, r5
    vldrw.u32 q2, [q0, #8]
    vmladava.u8 r6, q1, q3
    vadd.i8 q2, q2, r5
    vldrw.u32 q3, [q0, #12]
    vmladava.u8 r8, q1, q2
    vadd.i8 q3, q3, r5
    vmladava.u8 r10, q1, q3
    le lr, 2b
    vadd.i32 q0, q0, r7
    stm r3!, {r4, r6, r8, r10}
    subs r12, #4
    bgt 1b
    pop {r4-r10, pc}
  .size rt_helium_row, . - rt_helium_row
  .popsection
)");

void multiply_trios(const uint8_t* inputs, size_t rows, size_t vectors, const int8_t* weights,
                    uint8_t* room, int32_t* sums) {
  rt_helium_transpose(weights, vectors, room);
  if (vectors == 1) return rt_helium_shallow(inputs, room, rows, sums);
  rt_helium_trios(inputs, room, vectors, sums, rows);
  rt_helium_trios(inputs, room + 2 * kVectorBytes, vectors, sums + 2, rows);
}

}  // namespace rt::kernels::RT_ISA
