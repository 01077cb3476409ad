/* No bottleneck: independent, simple instructions at nearly the core's full width. Only less work
 * can make it faster, so the twin does half as much. */
#include "example.h"

KERNEL uint64_t mix(const volatile uint64_t *words, uint64_t steps)
{
    uint64_t a = 0, b = 0, c = 0, d = 0;
    for (uint64_t i = 0; i < steps; i++) {
#pragma GCC unroll 8
        for (int part = 0; part < 8; part++) {
            uint64_t first = words[2 * part], second = words[2 * part + 1];
            OPAQUE(first);
            OPAQUE(second);
            a += first;
            b ^= second;
            c -= first;
            d += second;
            __asm__ volatile("nop" : "+r"(a), "+r"(b), "+r"(c), "+r"(d));
        }
    }
    return a + b + c + d;
}

uint64_t example(bool fixed, double scale)
{
    return mix(allocate(4096), scale * (fixed ? 2.5e8 : 5e8));
}
