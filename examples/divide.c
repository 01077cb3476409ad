/* A division by a variable in every step. The twin knows that it is a power of two, and shifts. */
#include "example.h"

KERNEL uint64_t divide(uint64_t divisor, uint64_t steps)
{
    uint64_t value = 1;
    for (uint64_t i = 0; i < steps; i++)
        value = ((value + i) | UINT64_C(1) << 62) / divisor;
    return value;
}

KERNEL uint64_t shift(unsigned bits, uint64_t steps)
{
    uint64_t value = 1;
    for (uint64_t i = 0; i < steps; i++)
        value = ((value + i) | UINT64_C(1) << 62) >> bits;
    return value;
}

uint64_t example(bool fixed, double scale)
{
    unsigned bits = 3;
    OPAQUE(bits);
    return fixed ? shift(bits, scale * 4e8) : divide(1U << bits, scale * 4e8);
}
