/* There is no heap: a program that calls malloc() fails to link. A board whose memory lies elsewhere
   gives --defsym for these origins, before this script. */
MEMORY {
  BOOT (r)   : ORIGIN = DEFINED(boot_origin) ? boot_origin : 0, LENGTH = 64
  FLASH (rx) : ORIGIN = DEFINED(flash_origin) ? flash_origin : ORIGIN(BOOT) + 64, LENGTH = 4M - 64
  RAM (rw)   : ORIGIN = DEFINED(ram_origin) ? ram_origin : 0x20000000, LENGTH = 4M
}
ENTRY(reset)

SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > BOOT

  .text : {
    *(.text .text.* .rodata .rodata.*)
    . = ALIGN(4);
    constructors_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
    constructors_end = .;
  } > FLASH

  .data : ALIGN(4) {
    data_start = .;
    *(.data .data.*)
    data_end = .;
  } > RAM AT > FLASH
  data_image = LOADADDR(.data);

  .bss (NOLOAD) : {
    bss_start = .;
    *(.bss .bss.* COMMON)
    bss_end = .;
  } > RAM

  stack_top = ORIGIN(RAM) + LENGTH(RAM);
  ASSERT(stack_top - bss_end >= 16K, "RAM has less than 16 KB left for the stack")

  /* Nothing throws, so the table for unwinding is empty. */
  PROVIDE(__exidx_start = 0);
  PROVIDE(__exidx_end = 0);
  /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }
}
