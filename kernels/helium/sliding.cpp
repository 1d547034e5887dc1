#include "kernels/helium/sliding.h"

namespace rt::kernels::RT_ISA {

// The sums of the first pixel are q0 and q1, and those of the second q2 and q3. Neighbouring
// instructions go to different units, so that they overlap. Only r0 to r7 can address a load that
// widens.
__asm__(R"(
  .pushsection .text.rt_helium_slide, "ax", %progbits
  .syntax unified
  .thumb

  .macro add_tap weights, first, second
    vldrh.u16 q4, \weights
    vldrb.u16 q5, \first
    vmullb.s16 q7, q5, q4
    vldrb.u16 q6, \second
    vmullt.s16 q5, q5, q4
    vadd.i32 q0, q0, q7
    vmullb.s16 q7, q6, q4
    vadd.i32 q1, q1, q5
    vmullt.s16 q6, q6, q4
    vadd.i32 q2, q2, q7
    vadd.i32 q3, q3, q6
  .endm

  @ Puts the even and the odd channels back in order.
  .macro store_pair
    vst20.32 {q0, q1}, [r2]
    vst21.32 {q0, q1}, [r2]!
    vst20.32 {q2, q3}, [r2]
    vst21.32 {q2, q3}, [r2]!
  .endm

  .macro begin_slide name
    .global \name
    .type \name, %function
    .p2align 2
  \name:
    push {r4-r11, lr}
    vpush {d8-d15}
    ldm r0, {r0-r7}
  .endm
  .macro end_slide name
    vpop {d8-d15}
    pop {r4-r11, pc}
  .size \name, . - \name
  .endm

  begin_slide rt_helium_slide
    mov r8, r0
    mov r9, r1
    sub r4, r4, r6, lsl #3          @ From the end of a line of the window to the start of the next.
  1:
    .irp sum, q0, q1, q2, q3
      vmov.i32 \sum, #0
    .endr
    mov r0, r8
    mov r10, r9
    mov r11, r7
  2:
    add r1, r0, r5
    dls lr, r6
  3:
    add_tap "[r10], #16", "[r0], #8", "[r1], #8"
    le lr, 3b
    add r0, r4
    subs r11, #1
    bne 2b
    store_pair
    add r8, r8, r5, lsl #1
    subs r3, #1
    bne 1b
  end_slide rt_helium_slide

  .macro add_line_tap line, base, tap, step
    add_tap "[r1, #48 * \line + 16 * \tap]", "[\base, #8 * \tap]", "[\base, #8 * \tap + \step]"
  .endm

  .macro slide_3x3 name, step
    begin_slide \name
    add r5, r0, r4
    add r6, r5, r4
    dls lr, r3
  1:
    vldrh.u16 q4, [r1]
    vldrb.u16 q5, [r0]
    vmullb.s16 q0, q5, q4
    vldrb.u16 q6, [r0, #\step]
    vmullt.s16 q1, q5, q4
    vmullb.s16 q2, q6, q4
    vmullt.s16 q3, q6, q4
    .irp tap, 1, 2
      add_line_tap 0, r0, \tap, \step
    .endr
    .irp tap, 0, 1, 2
      add_line_tap 1, r5, \tap, \step
      add_line_tap 2, r6, \tap, \step
    .endr
    store_pair
    .irp base, r0, r5, r6
      adds \base, #2 * \step
    .endr
    le lr, 1b
    end_slide \name
  .endm

  slide_3x3 rt_helium_slide_3x3_by_1, 8
  slide_3x3 rt_helium_slide_3x3_by_2, 16
  .popsection
)");
static_assert(kOctet == 8 && kTileLength % 2 == 0);

}  // namespace rt::kernels::RT_ISA
