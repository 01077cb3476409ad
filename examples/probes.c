/* Independent reads at random places in a large table, as in a hash join. The twin's table fits in
 * L1. */
#include "example.h"

KERNEL uint64_t probe(const uint64_t *table, size_t count, uint64_t probes)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < probes; i++) {
        uint64_t hash = i * 0x9e3779b97f4a7c15U;
        sum += table[((hash ^ hash >> 29) * 0xbf58476d1ce4e5b9U >> 32) & (count - 1)];
    }
    return sum;
}

uint64_t example(bool fixed, double scale)
{
    size_t bytes = fixed ? 16384 : 256 << 20;
    return probe(allocate(bytes), bytes / sizeof(uint64_t), scale * 2e8);
}
