/* What the examples share. Each has one planted bottleneck, and a fixed twin that does the same
 * steps without it:
 *
 *     NAME [slow|fixed] [SCALE]
 *
 * SCALE multiplies the work; at 1 the slow one takes about two seconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/** Keeps a function whole and under its own name, so that reports show it. */
#ifdef __clang__
#define KERNEL __attribute__((noinline)) static
#else
#define KERNEL __attribute__((noipa)) static
#endif

/** Makes the compiler compute @value in a register, and forget what it knew about it. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

/** Each example defines this. It returns a result for main() to print. */
uint64_t example(bool fixed, double scale);

static inline uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

/** Memory that is aligned to a page, and has been written. */
static inline void *allocate(size_t bytes)
{
    void *memory = aligned_alloc(4096, (bytes + 4095) / 4096 * 4096);
    if (!memory) {
        perror("example");
        exit(1);
    }
    return memset(memory, 1, bytes);
}
