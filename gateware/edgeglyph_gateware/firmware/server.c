/* Answers the requests of protocol.py. */

#include "firmware.h"

#define PAYLOAD_ADDRESS HEADER_BYTES
/* The reply overwrites the request's payload. */
#define REPLY_AS(type) (reply_address = PAYLOAD_ADDRESS, reply_bytes = sizeof(type), AT(type, PAYLOAD_ADDRESS))

/* A copy, because a damaged program can overwrite the frame. */
static Header request;
static uint32_t reply_address, reply_bytes;
static enum Status flash_status;
/* The one input that is on the chip. */
static uint32_t token, input_bytes, run_cycles;

static void write_tensor(uint32_t from_byte, uint32_t offset, uint32_t bytes) {
    if (HAS_SDRAM && SPACE_OF(model.input.address) == SPACE_SDRAM)
        store(from_byte / WORD_BYTES, model.input.address + offset / WORD_BYTES, WORDS(bytes));
    else
        load_memory(from_byte / WORD_BYTES, model.input.address * WORD_BYTES + offset, bytes);
}

static bool run_model(void) {
    uint32_t started = CONTROL_CYCLES;
    bool is_sound = run_program(model.run_address, model.run_cycles);
    run_cycles = CONTROL_CYCLES - started;
    if (!is_sound)
        forget_models();
    return is_sound;
}

static enum Status reply_with_output(uint32_t offset) {
    uint32_t left = model.output.size_bytes - offset;
    reply_address = PAYLOAD_ADDRESS;
    reply_bytes = left < CHUNK_BYTES ? left : CHUNK_BYTES;
    load_memory(model.output.address + offset / WORD_BYTES, reply_address, reply_bytes);
    request.value = run_cycles;
    return STATUS_OK;
}

static enum Status infer(uint32_t offset, uint32_t bytes) {
    if (request.token != token) {
        if (offset)
            return STATUS_STALE;
        token = input_bytes = 0;
        enum Status status = select_model(request.value);
        if (status != STATUS_OK)
            return status;
        token = request.token;
    }
    uint32_t size_bytes = model.input.size_bytes;
    if (offset > input_bytes || !bytes || bytes > size_bytes + 3 - offset)
        return STATUS_BAD_REQUEST;
    /* Any other chunk is a repeat, whose reply was lost. */
    if (offset == input_bytes && offset < size_bytes) {
        write_tensor(PAYLOAD_ADDRESS, offset, bytes);
        input_bytes += bytes;
        if (input_bytes >= size_bytes && !run_model()) {
            token = 0;
            return STATUS_DAMAGED;
        }
    }
    if (offset + bytes < size_bytes)
        return STATUS_OK;
    /* A chunk that is longer than the one it repeats has not run the model. */
    return input_bytes < size_bytes ? STATUS_BAD_REQUEST : reply_with_output(0);
}

static enum Status output(uint32_t offset) {
    if (request.token != token || input_bytes < model.input.size_bytes)
        return STATUS_STALE;
    return offset < model.output.size_bytes ? reply_with_output(offset) : STATUS_BAD_REQUEST;
}

static void rank(Answer *answer, int side, int margin) {
    const volatile int8_t *scores = AT(int8_t, model.output.address * WORD_BYTES);
    int best = INT8_MIN - 1, runner_up = INT8_MIN - 1;
    for (uint32_t index = 0; index < model.output.size_bytes; index++) {
        int score = scores[index];
        if (score > best) {
            runner_up = best, answer->runner_up[side] = answer->best[side];
            best = score, answer->best[side] = index;
        } else if (score > runner_up) {
            runner_up = score, answer->runner_up[side] = index;
        }
    }
    answer->unsure[side] = best - runner_up <= margin;
}

static enum Status calculate(uint32_t bytes) {
    const volatile Calculation *question = AT(Calculation, PAYLOAD_ADDRESS);
    token = 0;
    enum Status status = select_model(request.value);
    if (status != STATUS_OK)
        return status;
    uint32_t each_bytes = (model.input.size_bytes + ALIGNMENT_BYTES - 1) & -ALIGNMENT_BYTES;
    if (bytes != sizeof *question + 2 * each_bytes || model.output.size_bytes > 256 || SPACE_OF(model.output.address))
        return STATUS_BAD_REQUEST;

    Answer answer = {0};
    for (int side = 0; side < 2; side++) {
        write_tensor(PAYLOAD_ADDRESS + sizeof *question + (side ? each_bytes : 0), 0, model.input.size_bytes);
        if (!run_model())
            return STATUS_DAMAGED;
        rank(&answer, side, question->margin);
    }
    int left = answer.best[0], right = answer.best[1], operation = question->operation;
    bool is_known = operation == '+' || operation == '-' || operation == 'x';
    answer.has_result = is_known && left < 10 && right < 10 && !answer.unsure[0] && !answer.unsure[1];
    if (answer.has_result)
        answer.result = operation == '+' ? left + right : operation == '-' ? left - right : left * right;
    copy_words(REPLY_AS(Answer), &answer, sizeof answer);
    return STATUS_OK;
}

static enum Status hello(void) {
    static const Hello constants = {.board = BOARD_NAME, .design = DESIGN, .clock_hz = CLOCK_HZ};
    volatile Hello *hello = REPLY_AS(Hello);
    copy_words(hello, &constants, sizeof constants);
    hello->simulated = CONTROL_SIMULATED;
    hello->flash_status = flash_status;
    hello->load_cycles = load_cycles;
    return STATUS_OK;
}

static enum Status answer(uint32_t bytes) {
    uint32_t offset = request.offset, command = request.command;
    if (request.version != VERSION)
        return STATUS_OTHER_VERSION;
    if (command == COMMAND_HELLO)
        return hello();
    if (command == COMMAND_DESCRIBE) {
        reply_address = MAILBOX_ADDRESS, reply_bytes = sizeof(ModelEntry);
        return fetch_entry(offset);
    }
    if (!request.token || offset % ALIGNMENT_BYTES || bytes > CHUNK_BYTES)
        return STATUS_BAD_REQUEST;
    if (command == COMMAND_INFER)
        return infer(offset, bytes);
    if (command == COMMAND_OUTPUT)
        return output(offset);
    if (command == COMMAND_CALCULATE)
        return calculate(bytes);
    if (command != COMMAND_UPLOAD || !bytes)
        return STATUS_BAD_REQUEST;
    token = 0;
    return upload(request.value, offset, PAYLOAD_ADDRESS, bytes);
}

static void send_words(const volatile void *start, uint32_t bytes) {
    for (const volatile uint32_t *word = start, *end = word + (bytes + 3) / 4; word != end; word++) {
        uint32_t value = *word;
        while (LINK_SENDING) {}
        LINK_WORD = value;
    }
    while (LINK_SENDING) {}
}

static void reply(enum Status status) {
    request.version = VERSION;
    request.command |= REPLY;
    request.status = status;
    LINK_FLAG = 0;
    send_words(&request, HEADER_BYTES);
    send_words(MEMORY + reply_address, status == STATUS_OK ? reply_bytes : 0);
    LINK_WORD = LINK_CRC;
    while (LINK_SENDING) {}
}

void serve(void) {
    flash_status = open_image();
    for (;;) {
        LINK_FLAG = 1;
        uint32_t bytes;
        while (!(bytes = LINK_RECEIVED)) {}
        copy_words(&request, MEMORY, sizeof request);
        reply_bytes = 0;
        if (bytes >= HEADER_BYTES + CRC_BYTES && bytes % 4 == 0 && !(request.command & REPLY))
            reply(answer(bytes - HEADER_BYTES - CRC_BYTES));
    }
}
