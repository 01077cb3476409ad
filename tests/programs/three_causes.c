/* Three threads of one process, each held up by a cause of its own for about the same time. */
#include <pthread.h>
#include <stdint.h>
#include <time.h>

enum { NODES = 1 << 22, COINS = 1 << 17, STEPS = 1 << 20 };

#define KERNEL __attribute__((noinline)) uint64_t
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

KERNEL follow(uint64_t at);
KERNEL guess(uint64_t sum);
KERNEL divide(uint64_t value);

static struct {
    _Alignas(64) uint64_t next;
} nodes[NODES];
static uint8_t coins[COINS];

KERNEL follow(uint64_t at)
{
    for (uint64_t i = 0; i < STEPS; i++)
        at = nodes[at].next;
    return at;
}

KERNEL guess(uint64_t sum)
{
    for (uint64_t i = 0; i < (uint64_t)16 * STEPS; i++)
        if (coins[i % COINS]) {
            sum++;
            OPAQUE(sum);
        }
    return sum;
}

KERNEL divide(uint64_t value)
{
    uint64_t divisor = 7;
    OPAQUE(divisor);
    for (uint64_t i = 0; i < (uint64_t)16 * STEPS; i++)
        value = (value | UINT64_C(1) << 62) / divisor;
    return value;
}

struct worker {
    uint64_t (*kernel)(uint64_t);
    pthread_t thread;
};

static void *work(void *data)
{
    const struct worker *worker = data;
    uint64_t value = 0;
    for (struct timespec used = {0}; used.tv_sec < 1; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
        value = worker->kernel(value);
    return NULL;
}

int main(void)
{
    uint64_t state = 1;
    for (uint64_t i = 0; i < NODES; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        coins[i % COINS] = state >> 63;
        uint64_t other = i ? (state >> 33) % i : 0;
        nodes[i].next = nodes[other].next;
        nodes[other].next = i;
    }
    struct worker workers[] = {{follow}, {guess}, {divide}};
    for (int i = 0; i < 3; i++)
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            return 1;
    for (int i = 0; i < 3; i++)
        pthread_join(workers[i].thread, NULL);
    return 0;
}
