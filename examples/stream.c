/* Reads a word from each line of an array that fits in no cache. The twin's array fits in L1. */
#include "example.h"

enum { WORDS_PER_LINE = 8 };

KERNEL uint64_t sum_lines(const uint64_t *words, size_t count, uint64_t lines)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < lines; i++)
        sum += words[i * WORDS_PER_LINE & (count - 1)];
    return sum;
}

uint64_t example(bool fixed, double scale)
{
    size_t bytes = fixed ? 16384 : 512 << 20;
    return sum_lines(allocate(bytes), bytes / sizeof(uint64_t), scale * 1e9);
}
