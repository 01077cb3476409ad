/* A loop whose body is a megabyte of simple instructions, far more than the front end's caches
 * hold. The twin runs as many from a body of four kilobytes. */
#include "example.h"

#ifdef __x86_64__
#define FOUR_ADDS "add $1000, %0\nadd $1001, %1\nadd $1002, %2\nadd $1003, %3\n"
#else
#define FOUR_ADDS "add %0, %0, 1000\nadd %1, %1, 1001\nadd %2, %2, 1002\nadd %3, %3, 1003\n"
#endif

#define DEFINE_LOOP(name, groups)                                                                  \
    KERNEL uint64_t name(uint64_t steps)                                                           \
    {                                                                                              \
        uint64_t a = 0, b = 0, c = 0, d = 0;                                                       \
        for (uint64_t i = 0; i < steps; i += (groups))                                             \
            __asm__ volatile(".rept " #groups "\n" FOUR_ADDS ".endr"                               \
                             : "+r"(a), "+r"(b), "+r"(c), "+r"(d));                                \
        return a + b + c + d;                                                                      \
    }

DEFINE_LOOP(huge_loop, 32768)
DEFINE_LOOP(small_loop, 128)

uint64_t example(bool fixed, double scale)
{
    return (fixed ? small_loop : huge_loop)(scale * 2.5e9);
}
