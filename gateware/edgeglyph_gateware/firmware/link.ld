ENTRY(_start)
SECTIONS {
    . = 0;
    .text : { KEEP(*(.text.start)) *(.text*) *(.rodata* .srodata*) }
    /* A reset does not reload the memory, so nothing may start at a value other than 0. */
    .data : { *(.data* .sdata*) }
    .bss ALIGN(4) : { bss_start = .; *(.bss* .sbss*) . = ALIGN(4); bss_end = .; }
    /DISCARD/ : { *(.eh_frame*) }
}
ASSERT(SIZEOF(.data) == 0, "the firmware has initialised variables")
ASSERT(bss_end + STACK_BYTES <= STACK_TOP, "the firmware does not fit the CPU's memory")
