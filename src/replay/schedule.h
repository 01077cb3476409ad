/* When to take the next burst, so that bursts cost the target a bounded share of its time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct schedule {
    bool precise;
    unsigned bursts;
    double cost_ns; /* of a burst to the target, lately */
    double demand;
};

struct burst_cost {
    double pause_ns;
    double own_ns;          /* of whystall's work beside the target */
    double busy_cpus, cpus; /* that the target keeps busy, and that it could */
};

/** How many processors the target would keep busy, given that it has @busy_cpus now. Our own work
 * crowds its threads together for a while, so a higher figure is remembered. */
double schedule_demand(struct schedule *schedule, double busy_cpus);

/** The instructions to trace. More and shorter bursts are the better buy where the model has no
 * processor to itself, and where the last burst held little code. */
uint64_t schedule_burst_length(const struct schedule *schedule, double cpus, bool is_small_loop);

/** The time from the start of this burst to the start of the next. */
int64_t schedule_gap_ns(struct schedule *schedule, struct burst_cost cost);
