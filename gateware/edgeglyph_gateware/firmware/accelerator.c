/* Single commands and whole programs. isa.py says what they mean. */

#include "firmware.h"

static void issue(enum Op op, uint32_t value) { CONTROL_COMMAND = (uint32_t)op << VALUE_BITS | value; }

static bool finishes(uint32_t expected_cycles) {
    uint32_t started = CONTROL_CYCLES, limit_cycles = 2 * expected_cycles + 100000;
    while (CONTROL_BUSY) {
        if (CONTROL_CYCLES - started > limit_cycles) {
            CONTROL_ABORT = 1;
            wait_cycles(100); /* For its pipelines to empty. */
            CONTROL_ABORT = 0;
            return false;
        }
    }
    return true;
}

/* If it fails, so does the checksum of what it should have moved. */
static void transfer(enum Op op, uint32_t from_address, uint32_t destination, uint32_t words) {
    issue(OP_FROM, from_address);
    issue(op, (words - 1) << MORE_WORDS_SHIFT | destination);
    finishes(MAX_TRANSFER_WORDS * WORD_BYTES * 8);
}

void load_memory(uint32_t from_address, uint32_t to_byte, uint32_t bytes) {
    transfer(OP_LOAD_MEMORY, from_address, to_byte / WORD_BYTES, WORDS(bytes));
}

void store(uint32_t from_address, uint32_t to_address, uint32_t words) {
    issue(OP_STORE_AT, to_address);
    for (uint32_t done = 0; done < words; done += MAX_TRANSFER_WORDS) {
        uint32_t left = words - done;
        transfer(OP_STORE, from_address + done, 0, left < MAX_TRANSFER_WORDS ? left : MAX_TRANSFER_WORDS);
    }
}

/* False if the program is not the current model's, its words do not add up, or it runs far too long. */
bool run_program(uint32_t address, uint32_t expected_cycles) {
    const volatile Mailbox *mailbox = AT(Mailbox, MAILBOX_ADDRESS);
    for (;; address = mailbox->resume_address) {
        issue(OP_JUMP, address);
        if (!finishes(expected_cycles) || !CONTROL_BALANCED || mailbox->model != ID_OF(&model))
            return false;
        if (mailbox->request == REQUEST_SOFTMAX)
            softmax(mailbox);
        if (!mailbox->resume_address)
            return true;
    }
}
