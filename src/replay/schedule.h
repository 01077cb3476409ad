/* When to take the next burst, so that bursts cost the target a bounded share of its time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct schedule {
    bool precise;
    unsigned bursts;
    double cost_ns; /* of a burst to the target, lately */
};

struct burst_cost {
    double pause_ns;
    double own_ns;          /* of whystall's work beside the target */
    double busy_cpus, cpus; /* that the target keeps busy, and that it could */
};

/** The time from the start of this burst to the start of the next. */
int64_t schedule_gap_ns(struct schedule *schedule, struct burst_cost cost);
