/* Whether other work shares the machine with a measurement, and so takes cache and bandwidth from
 * it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rivals {
    int64_t start_ns, own_ns;
    double idle_seconds;
};

/** Starts to watch. */
struct rivals rivals_start(void);

/** How many processors other processes have kept busy since the start, if that is enough to disturb
 * a measurement; otherwise 0. */
double rivals_since(const struct rivals *start);

/** Whether no other thread is running at this instant. */
bool rivals_absent(void);
