#include "memory/retention.h"

#include "base/clock.h"
#include "base/statistics.h"
#include "memory/kernels.h"

#include <math.h>

enum {
    CANARY_BYTES = 512 << 10,
    PAGE_BYTES = 4096,
    LOADS = 64,
    FRESH_ROUNDS = 9,
    FIRST_AGE_NS = 62500,
    AGE_STEP = 4,
    LEAST_SLEEP_NS = 300000,
};

bool canaries_init(struct canaries *canaries, size_t l2_bytes, GError **error)
{
    size_t bytes = (CANARY_BYTES + 2 * l2_bytes) / KERNEL_BLOCK * KERNEL_BLOCK;
    if (!buffer_init(&canaries->buffer, bytes, PAGES_SMALL, error))
        return false;
    buffer_touch(&canaries->buffer);
    canaries->chain = chain_build(canaries->buffer.data, CANARY_BYTES, 1, 0);
    return true;
}

void canaries_deinit(struct canaries *canaries)
{
    buffer_deinit(&canaries->buffer);
}

/* The rest of the buffer pushes them out of L2. Some caches do not keep a line that was used only
 * once, hence the second lap. */
static void place(const struct canaries *canaries)
{
    const struct buffer *buffer = &canaries->buffer;
    for (int lap = 0; lap < 2; lap++)
        kernel_set_widest()->run[ACCESS_READ](buffer->data, buffer->data, buffer->bytes);
}

/* Each look takes other lines, with their pages in the TLB. */
static double look_ns(struct canaries *canaries)
{
    for (size_t at = 0; at < CANARY_BYTES; at += PAGE_BYTES)
        (void)*(volatile char *)(canaries->buffer.data + at + at / LINE_BYTES % PAGE_BYTES);
    return chain_time_once(&canaries->chain, LOADS);
}

double canaries_fresh_ns(struct canaries *canaries)
{
    double times[FRESH_ROUNDS];
    for (int round = 0; round < FRESH_ROUNDS; round++) {
        place(canaries);
        times[round] = look_ns(canaries);
    }
    return median(times, FRESH_ROUNDS);
}

bool retention_measure(struct canaries *canaries, bool (*sleep)(void *data, int64_t microseconds),
                       void *data, struct retention *retention_ret)
{
    place(canaries);
    int64_t placed = clock_now_ns(), age = FIRST_AGE_NS;
    for (int i = 0; i < RETENTION_AGES; i++, age *= AGE_STEP) {
        for (int64_t left; (left = placed + age - clock_now_ns()) > 0;)
            if (left > LEAST_SLEEP_NS && !sleep(data, left / 1000))
                return false;
        retention_ret->aged_ns[i] = look_ns(canaries);
    }
    cache_evict(canaries->buffer.data, CANARY_BYTES);
    double times[] = {look_ns(canaries), look_ns(canaries), look_ns(canaries)};
    retention_ret->dram_ns = median(times, G_N_ELEMENTS(times));
    return true;
}

/* The area under the share that is left, over the logarithm of the age. Lines do not come back, so
 * a look that was slower than a later one was disturbed. */
double retention_seconds(const struct retention *retention, double l3_ns)
{
    if (!(retention->dram_ns > 2 * l3_ns))
        return INFINITY;
    double area = 0, left = 0;
    for (int i = RETENTION_AGES - 1; i >= 0; i--) {
        double share = (retention->dram_ns - retention->aged_ns[i]) / (retention->dram_ns - l3_ns);
        if (i == RETENTION_AGES - 1 && share > 0.75)
            return INFINITY;
        area += left = CLAMP(share, left, 1);
    }
    return FIRST_AGE_NS * 1e-9 * pow(AGE_STEP, area - 0.5);
}
