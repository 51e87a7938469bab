#include <stdbool.h>

#include "generated.h"

#define AT(type, address) ((volatile type *)(MEMORY + (address)))
#define WORDS(bytes) (((bytes) + WORD_BYTES - 1) / WORD_BYTES)
#define ID_OF(entry) (*(const volatile uint32_t *)(entry)->sha256)
#define SPACE_OF(address) ((address) >> SPACE_SHIFT)

/* start.c */
void wait_cycles(uint32_t cycles);
void copy_words(volatile void *to, const volatile void *from, uint32_t bytes);

/* accelerator.c */
void load_memory(uint32_t from_address, uint32_t to_byte, uint32_t bytes);
void store(uint32_t from_address, uint32_t to_address, uint32_t words);
bool run_program(uint32_t address, uint32_t expected_cycles);

/* softmax.c */
void softmax(const volatile Mailbox *job);

/* models.c */
extern ModelEntry model;
extern uint32_t load_cycles;
enum Status open_image(void);
enum Status fetch_entry(uint32_t index);
enum Status select_model(uint32_t id);
void forget_models(void);
enum Status upload(uint32_t address, uint32_t offset, uint32_t from_byte, uint32_t bytes);

/* server.c */
void serve(void);
