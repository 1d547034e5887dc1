#include "kernels/dsp/sliding.h"

namespace rt::kernels::RT_ISA {

// As in gemm.cpp, the steps are unrolled and entered in the middle, and the FPU's registers hold
// what the outer loops need. The filter is in r0 to r5 and r11, three pairs of inputs are in r6 to
// r8, and the sums of an even and an odd line in r9 and r10. A step takes 18 cycles for 18
// multiply-adds.
__asm__(R"(
  .pushsection .text.rt_dsp_slide, "ax", %progbits
  .syntax unified
  .thumb

  .macro load_inputs base, offset
    ldr r6, [\base, #\offset]
    ldr r7, [\base, #\offset + 144]
    ldr r8, [\base, #\offset + 288]
  .endm
  .macro add_taps multiply, sum, addend, left, middle, right
    \multiply \sum, r6, \left, \addend
    \multiply \sum, r7, \middle, \sum
    \multiply \sum, r8, \right, \sum
  .endm

  .macro slide_function name, odd_lines, step_bytes
    .global \name
    .type \name, %function
    .p2align 2
  \name:
    push {r4-r11, lr}
    ldm r0, {r0-r5}
    rsb r4, r4, #8                  @ The steps that a column skips.
    sub r12, r1, r4, lsl #4
    sub lr, r2, r4, lsl #5
    adr r6, 3f
    movs r7, #\step_bytes
    mla r6, r7, r4, r6
    add r7, r0, #4 * 28
    vmov s0, s1, r0, r7             @ The next filter, and the end of the filters.
    vmov s2, s3, r4, r6             @ The skipped steps, and the first of the others.
    vmov s4, s5, r5, r3             @ The step of the inputs, and the columns.
  1:
    vmov s6, s7, r12, lr            @ The channel's first input and first sum.
    vmov r6, s5
    add r6, lr, r6, lsl #8
    vmov s8, r6                     @ The end of its sums.
    vmov r6, s0
    ldm r6!, {r0-r5, r11}
    vmov s0, r6
  2:
    vmov r9, r10, s2, s3
    add r9, r12, r9, lsl #4
    load_inputs r9, 0
    mov pc, r10
    .p2align 2
  3:
    .irp step, 0, 1, 2, 3, 4, 5, 6, 7
      add_taps smlad, r9, r11, r0, r2, r4
      .if \odd_lines
        add_taps smlatb, r10, r11, r0, r2, r4
      .endif
      load_inputs r12, (16 * \step + 16)
      add_taps smlabt, r9, r9, r1, r3, r5
      str r9, [lr, #32 * \step]
      .if \odd_lines
        add_taps smlad, r10, r10, r1, r3, r5
        str r10, [lr, #32 * \step + 16]
      .endif
    .endr
    vmov r6, s4
    add r12, r6
    add lr, lr, #256
    vmov r6, s8
    cmp lr, r6
    bne 2b

    vmov r12, lr, s6, s7
    add r12, r12, #4
    add lr, lr, #4
    vmov r6, r7, s0, s1
    cmp r6, r7
    bne 1b
    pop {r4-r11, pc}
  .size \name, . - \name
  .endm

  slide_function rt_dsp_slide, 1, 68
  slide_function rt_dsp_slide_even, 0, 40
  .popsection
)");
static_assert(sizeof(InputColumn) == 144 && sizeof(SumColumn) == 256 && sizeof(Filter) == 28);

}  // namespace rt::kernels::RT_ISA
