/* An unpredictable branch. The twin has the same values in order. */
#include "example.h"

enum { COUNT = 1 << 17 };

KERNEL uint64_t sum_large(const uint8_t *values, uint64_t steps)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < steps; i++)
        if (values[i % COUNT] >= 128) {
            sum += values[i % COUNT];
            OPAQUE(sum);
        }
    return sum;
}

uint64_t example(bool fixed, double scale)
{
    uint8_t *values = allocate(COUNT);
    uint64_t state = 1;
    for (size_t i = 0; i < COUNT; i++)
        values[i] = fixed ? i * 256 / COUNT : next_random(&state);
    return sum_large(values, scale * 5e8);
}
