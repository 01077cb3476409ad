/* Two threads count in words of the same cache line. The twin gives each a line of its own. */
#include "example.h"

#include <pthread.h>
#include <stdatomic.h>

static _Alignas(128) atomic_uint_fast64_t counters[32];
static uint64_t steps;

KERNEL void *count(void *counter)
{
    for (uint64_t i = 0; i < steps; i++)
        atomic_fetch_add((atomic_uint_fast64_t *)counter, 1);
    return NULL;
}

uint64_t example(bool fixed, double scale)
{
    steps = scale * 1.2e8;
    pthread_t other;
    if (pthread_create(&other, NULL, count, &counters[fixed ? 16 : 1]) != 0)
        return 0;
    count(&counters[0]);
    pthread_join(other, NULL);
    return counters[0] + counters[1] + counters[16];
}
