/* The one operator that runs on the CPU: it divides, and is seldom more than a few dozen numbers. */

#include "firmware.h"

static inline int32_t times(int32_t factor, int32_t fraction) {
    CONTROL_FACTOR = factor;
    CONTROL_PRODUCT = fraction;
    while (CONTROL_MULTIPLYING) {}
    return CONTROL_PRODUCT;
}

/* For a value from 1 to 2 in Q1.31, by three Newton steps in Q2.29, each rounded as TFLite Micro rounds it. */
static int32_t reciprocal(uint32_t value) {
    int32_t half = value >> 1;
    int32_t guess = 1515870810 + times(-1010580540, half); /* 48/17 - 32/17 half */
    for (int step = 0; step < 3; step++)
        guess += 4 * times((1 << 29) - times(guess, half), guess);
    return guess >= 1 << 30 ? INT32_MAX : 2 * guess;
}

void softmax(const volatile Mailbox *job) {
    const int8_t *row = (const int8_t *)AT(int8_t, job->input);
    const uint32_t *exponentials = (const uint32_t *)AT(uint32_t, job->exponentials);
    volatile int8_t *output = AT(int8_t, job->output);
    for (uint32_t rows = job->rows; rows; rows--) {
        const int8_t *end = row + job->depth;
        int largest = INT8_MIN;
        for (const int8_t *input = row; input != end; input++)
            largest = *input > largest ? *input : largest;

        uint32_t sum = 0; /* Q12.19 */
        for (const int8_t *input = row; input != end; input++)
            sum += (exponentials[largest - *input] + (1 << 11)) >> 12;
        int doublings = 0;
        while (sum >> 20 >> doublings)
            doublings++;
        int32_t scale = reciprocal(sum << (12 - doublings));

        for (; row != end; row++) {
            uint32_t doubled = times(scale, exponentials[largest - *row]) >> 22 >> doublings;
            uint32_t share = (doubled + 1) >> 1;
            *output++ = (share > 255 ? 255 : share) - 128;
        }
    }
}
