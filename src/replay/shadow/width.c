#include "replay/shadow/width.h"

#include "base/clock.h"
#include "base/statistics.h"
#include "memory/calibration.h"

#include <glib.h>

enum { NOPS_PER_ROUND = 239, ROUNDS = 400, TRIALS = 3 };

/* Four-byte nops, because op caches hold too few one-byte instructions per line. */
static int64_t time_nops(void)
{
    int64_t start = clock_now_ns();
    unsigned rounds = ROUNDS;
    __asm__ volatile(".p2align 6\n1:\n.rept %c1\n.byte 0x0f, 0x1f, 0x40, 0\n.endr\ndec %0\njnz 1b"
                     : "+r"(rounds)
                     : "i"(NOPS_PER_ROUND)
                     : "cc");
    return clock_now_ns() - start;
}

void width_probe(double *nops_per_cycle_ret, double *hertz_ret)
{
    double ns[TRIALS];
    *hertz_ret = 0;
    for (int i = 0; i < TRIALS; i++) {
        ns[i] = time_nops();
        double hertz = probe_hertz(0);
        *hertz_ret = MAX(*hertz_ret, hertz);
    }
    *nops_per_cycle_ret = (NOPS_PER_ROUND + 1) * ROUNDS / (median(ns, TRIALS) * 1e-9 * *hertz_ret);
}
