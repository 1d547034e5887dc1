// The loops are assembly because they need all 14 registers. Three rules of the core shape them:
// - A load takes two cycles, but one if it follows another. So the loads stand in groups.
// - A taken branch costs as much as six multiply-adds. So a loop has eight steps of one word, and a
//   depth that is no multiple of that enters it in the middle, with its pointers set back.
// - A move from the FPU takes one cycle. So its registers hold what the outer loops need.
#include "kernels/dsp/gemm.h"

namespace rt::kernels::RT_ISA {

/// The assembly loads these in order.
struct GemmLoop {
  const Widened* inputs;
  const int8_t* weights;
  size_t words;
  const int32_t* start;
  int32_t* sums;
  const int32_t* sums_end;
};

extern "C" {
/// Takes two columns, and leaves the other two of each row of sums alone.
void rt_dsp_trios(const GemmLoop&);
void rt_dsp_row(const GemmLoop&);
}

__asm__(R"(
  .pushsection .text.rt_dsp_gemm, "ax", %progbits
  .syntax unified
  .thumb

  inputs   .req r12
  weights  .req lr
  entry    .req s0
  sums     .req s1
  sums_end .req s2

  @ Leaves the words in r2, the start in r3, and the number of steps that the first turn skips in r4.
  .macro begin_function name, step_bytes
    .global \name
    .type \name, %function
    .p2align 2
  \name:
    push {r4-r11, lr}
    ldm r0, {r0-r5}
    vmov sums, sums_end, r4, r5
    negs r4, r2
    and r4, r4, #7
    mov inputs, r0
    sub weights, r1, r4, lsl #6
    adr r0, 2f
    movs r1, #\step_bytes
    mla r0, r1, r4, r0
    vmov entry, r0
  .endm

  @ Three rows by two columns: 24 multiply-adds in 26 cycles. The sums are r0 to r5.
  .macro add_column bytes, rotation, sum0, sum1, sum2
    sxtb16 r11, \bytes, ror #\rotation
    smlad \sum0, r6, r11, \sum0
    smlad \sum1, r7, r11, \sum1
    smlad \sum2, r8, r11, \sum2
  .endm
  .macro add_half step, odd
    ldr r6, [inputs, #24 * \step + 4 * \odd]
    ldr r7, [inputs, #24 * \step + 4 * \odd + 8]
    ldr r8, [inputs, #24 * \step + 4 * \odd + 16]
    add_column r9, (8 * \odd), r0, r2, r4
    add_column r10, (8 * \odd), r1, r3, r5
  .endm

  begin_function rt_dsp_trios, 96
    vldm r3, {s4, s5}
    add r2, r2, r4
    add r2, weights, r2, lsl #6
    vmov s6, s7, weights, r2        @ Where the weights begin and end.
    add r4, r4, r4, lsl #1
    vmov s8, r4                     @ The inputs that the first turn skips.
  1:
    vmov r0, r1, s4, s5
    mov r2, r0
    mov r3, r1
    mov r4, r0
    mov r5, r1
    vmov weights, s6
    vmov r6, s8
    sub inputs, inputs, r6, lsl #3
    vmov r6, entry
    mov pc, r6
    .p2align 2
  2:
    .irp step, 0, 1, 2, 3, 4, 5, 6, 7
      ldr r9, [weights, #64 * \step]
      ldr r10, [weights, #64 * \step + 4]
      add_half \step, 0
      add_half \step, 1
    .endr
    add inputs, inputs, #24 * 8
    add weights, weights, #64 * 8
    vmov r6, s7
    cmp weights, r6
    bne 2b

    vmov r6, r7, sums, sums_end
    str r0, [r6]
    str r1, [r6, #4]
    str r2, [r6, #16]
    str r3, [r6, #20]
    str r4, [r6, #32]
    str r5, [r6, #36]
    adds r6, #48
    vmov sums, r6
    cmp r6, r7
    blo 1b
    pop {r4-r11, pc}
  .size rt_dsp_trios, . - rt_dsp_trios

  @ One row by four columns: 16 multiply-adds in 23 cycles. The sums are r0 to r3.
  .macro add_word bytes, sum
    sxtb16 r10, \bytes
    sxtb16 \bytes, \bytes, ror #8
    smlad \sum, r4, r10, \sum
    smlad \sum, r5, \bytes, \sum
  .endm

  begin_function rt_dsp_row, 88
    add r11, inputs, r2, lsl #3     @ Where the inputs end.
    sub r0, inputs, r4, lsl #3
    vmov s4, s5, r0, weights        @ Where the inputs and the next columns' weights begin.
    vmov s6, r3
  1:
    vmov r4, s6
    ldm r4!, {r0-r3}
    vmov s6, r4
    vmov inputs, weights, s4, s5
    add r4, weights, #16
    vmov s5, r4
    vmov r4, entry
    mov pc, r4
    .p2align 2
  2:
    .irp step, 0, 1, 2, 3, 4, 5, 6, 7
      ldr r6, [weights, #64 * \step]
      ldr r7, [weights, #64 * \step + 4]
      ldr r8, [weights, #64 * \step + 8]
      ldr r9, [weights, #64 * \step + 12]
      ldr r4, [inputs, #8 * \step]
      ldr r5, [inputs, #8 * \step + 4]
      add_word r6, r0
      add_word r7, r1
      add_word r8, r2
      add_word r9, r3
    .endr
    add inputs, inputs, #8 * 8
    add weights, weights, #64 * 8
    cmp inputs, r11
    bne 2b

    vmov r4, r5, sums, sums_end
    stm r4!, {r0-r3}
    vmov sums, r4
    cmp r4, r5
    blo 1b
    pop {r4-r11, pc}
  .size rt_dsp_row, . - rt_dsp_row

  .irp name, inputs, weights, entry, sums, sums_end
    .unreq \name
  .endr
  .popsection
)");

void multiply_trios(const Widened* inputs, size_t trios, size_t words, const int8_t* weights,
                    const int32_t* start, int32_t* sums) {
  const int32_t* end = sums + trios * kTrio * kWord;
  rt_dsp_trios({inputs, weights, words, start, sums, end});
  rt_dsp_trios({inputs, weights + 2 * kWord, words, start + 2, sums + 2, end});
}

void multiply_row(const Widened* inputs, size_t words, const int8_t* weights, size_t columns,
                  const int32_t* start, int32_t* sums) {
  rt_dsp_row({inputs, weights, words, start, sums, sums + columns});
}

}  // namespace rt::kernels::RT_ISA
