/* Usage: loops COUNT
 * Runs one loop 3 * COUNT times, and then in a second thread the same loop COUNT times. */
#include <pthread.h>
#include <stdlib.h>

static volatile long sink;

static __attribute__((noinline)) void long_loop(long count)
{
    for (long i = 0; i < 3 * count; i++)
        sink = i;
}

static __attribute__((noinline)) void *short_loop(void *count)
{
    for (long i = 0, end = *(long *)count; i < end; i++)
        sink = i;
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? atol(argv[1]) : 0;
    long_loop(count);
    pthread_t thread;
    return pthread_create(&thread, NULL, short_loop, &count) || pthread_join(thread, NULL);
}
