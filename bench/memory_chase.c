/* Usage: memory_chase BYTES huge|small
 * A textbook pointer chase that shares no code with whystall: one random cycle through all the
 * lines, by Sattolo's shuffle, timed over long walks. Prints nanoseconds per load. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { HUGE_PAGE = 2 << 20, LOADS = 1 << 20, WALKS = 3 };

struct line {
    _Alignas(64) struct line *next;
};

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * now.tv_sec + now.tv_nsec;
}

static void link_randomly(struct line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lines[i].next = &lines[i];
    for (size_t i = count - 1; i > 0; i--) {
        size_t j = (size_t)lrand48() % i;
        struct line *next = lines[i].next;
        lines[i].next = lines[j].next;
        lines[j].next = next;
    }
}

int main(int argc, char **argv)
{
    size_t bytes = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
    if (bytes < sizeof(struct line))
        return 2;
    size_t whole = (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    struct line *lines = aligned_alloc(HUGE_PAGE, whole);
    if (!lines)
        return 1;
    madvise(lines, whole, strcmp(argv[2], "huge") == 0 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    link_randomly(lines, bytes / sizeof *lines);

    /* The first walk only warms the caches. */
    const volatile struct line *at = lines;
    double start = 0;
    for (int walk = 0; walk <= WALKS; walk++) {
        if (walk == 1)
            start = cpu_ns();
        for (int i = 0; i < LOADS; i++)
            at = at->next;
    }
    printf("%f\n", (cpu_ns() - start) / WALKS / LOADS);
    free(lines);
    return 0;
}
