/* From reset to the first request. */

#include "firmware.h"

extern uint32_t bss_start[], bss_end[];

void copy_words(volatile void *to, const volatile void *from, uint32_t bytes) {
    for (uint32_t word = 0; word < bytes / 4; word++)
        ((volatile uint32_t *)to)[word] = ((const volatile uint32_t *)from)[word];
}

void wait_cycles(uint32_t cycles) {
    for (uint32_t started = CONTROL_CYCLES; CONTROL_CYCLES - started < cycles;) {}
}
#define WAIT_US(us) wait_cycles((us) * (CLOCK_HZ / 1000000))

static void send_to_flash(uint32_t bits, int count) {
    enum { SELECT = 1, DATA = 2, PULSE = 4 };
    FLASH_MANUAL = SELECT;
    while (count--)
        FLASH_MANUAL = SELECT | PULSE | (bits >> count & 1 ? DATA : 0);
    WAIT_US(1);
    FLASH_MANUAL = 0;
    WAIT_US(50);
}

static void start_flash(void) {
    send_to_flash(0xAB, 8); /* The iCE40 puts it to sleep after configuring itself. */
    if (FLASH_LINES == 4) {
        /* Winbond's quad enable, in the volatile copy of status register 2, which does not wear. */
        send_to_flash(0x50, 8);
        send_to_flash(0x3102, 16);
    }
}

static void start_sdram(void) {
#if HAS_SDRAM
    static const struct { uint32_t is_control, bits, address, bank; } steps[] = SDRAM_STEPS;
    for (unsigned step = 0; step < sizeof steps / sizeof *steps; step++) {
        SDRAM_DFII_PI0_ADDRESS = steps[step].address;
        SDRAM_DFII_PI0_BADDRESS = steps[step].bank;
        if (steps[step].is_control) {
            SDRAM_DFII_CONTROL = steps[step].bits;
            WAIT_US(300);
        } else {
            SDRAM_DFII_PI0_COMMAND = steps[step].bits;
            SDRAM_DFII_PI0_COMMAND_ISSUE = 1;
            WAIT_US(5);
        }
    }
    SDRAM_DFII_CONTROL = DFII_CONTROL_SEL;
#endif
}

__attribute__((used)) static void boot(void) {
    for (volatile uint32_t *word = bss_start; word < bss_end; word++)
        *word = 0;
    start_flash();
    start_sdram();
    serve();
}

__attribute__((naked, section(".text.start"))) void _start(void) { __asm__("la sp, STACK_TOP\n j boot"); }
