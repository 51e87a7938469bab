/* Finds models in the flash image or among uploads, and puts one at a time on the chip. */

#include "firmware.h"

#define FETCHED AT(ModelEntry, MAILBOX_ADDRESS)

ModelEntry model;
uint32_t load_cycles;
static bool is_loaded;
static uint32_t flash_models, copied_to_sdram, uploaded_address;

static bool fetched_balances(uint32_t bytes) {
    uint32_t sum = 0;
    for (uint32_t word = 0; word < bytes / 4; word++)
        sum += AT(uint32_t, MAILBOX_ADDRESS)[word];
    return sum == 0;
}

enum Status open_image(void) {
    const volatile ImageHeader *header = AT(ImageHeader, MAILBOX_ADDRESS);
    load_memory(IMAGE_IN_FLASH, MAILBOX_ADDRESS, sizeof *header);
    if (header->magic != IMAGE_MAGIC)
        return STATUS_NO_MODEL;
    if (!fetched_balances(sizeof *header) || header->model_count > MAX_MODELS)
        return STATUS_DAMAGED;
    if (header->design != DESIGN)
        return STATUS_OTHER_BITSTREAM;
    flash_models = header->model_count;
    return STATUS_OK;
}

static bool fetch_unchecked(uint32_t index) {
    uint32_t address = index == flash_models ? uploaded_address : 0;
    if (index < flash_models)
        address = IMAGE_IN_FLASH + WORDS(sizeof(ImageHeader)) + index * WORDS(sizeof(ModelEntry));
    if (address)
        load_memory(address, MAILBOX_ADDRESS, sizeof(ModelEntry));
    return address;
}

/* Leaves the entry in the mailbox. */
enum Status fetch_entry(uint32_t index) {
    if (!fetch_unchecked(index))
        return STATUS_NO_MODEL;
    if (!fetched_balances(sizeof(ModelEntry)))
        return STATUS_DAMAGED;
    return FETCHED->design == DESIGN ? STATUS_OK : STATUS_OTHER_BITSTREAM;
}

enum Status select_model(uint32_t id) {
    if (is_loaded && ID_OF(&model) == id)
        return STATUS_OK;
    uint32_t started = CONTROL_CYCLES;
    /* The uploaded model first, so that it can stand in for a damaged one. */
    int index = flash_models;
    while (index >= 0 && !(fetch_unchecked(index) && ID_OF(FETCHED) == id))
        index--;
    enum Status status = fetch_entry(index);
    if (status != STATUS_OK)
        return status;
    copy_words(&model, FETCHED, sizeof model);

    if (index != flash_models && SPACE_OF(uploaded_address) == SPACE_MEMORY)
        uploaded_address = 0; /* This model is about to overwrite it. */
    if (HAS_SDRAM && index != flash_models && !(copied_to_sdram >> index & 1)) {
        store(model.address - ((SPACE_SDRAM - SPACE_FLASH) << SPACE_SHIFT), model.address, model.words);
        copied_to_sdram |= 1u << index;
    }
    is_loaded = run_program(model.load_address, model.load_cycles);
    load_cycles = CONTROL_CYCLES - started;
    return is_loaded ? STATUS_OK : STATUS_DAMAGED;
}

/* A damaged program may have overwritten anything. */
void forget_models(void) { is_loaded = copied_to_sdram = 0; }

enum Status upload(uint32_t address, uint32_t offset, uint32_t from_byte, uint32_t bytes) {
    if (address < UPLOAD_START || address > UPLOAD_END || offset / WORD_BYTES + WORDS(bytes) > UPLOAD_END - address)
        return STATUS_BAD_REQUEST;
    is_loaded = false;
    uploaded_address = address;
    if (HAS_SDRAM)
        store(from_byte / WORD_BYTES, address + offset / WORD_BYTES, WORDS(bytes));
    else
        load_memory(from_byte / WORD_BYTES, address * WORD_BYTES + offset, bytes);
    return STATUS_OK;
}
