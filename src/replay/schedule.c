#include "replay/schedule.h"

#include <glib.h>
#include <math.h>

enum { LONG_BURST = 700000, EARLY_BURSTS = 25, ENOUGH_BURSTS = 45 };

/* The share of the target's time that bursts may cost, and how much more early on and with
 * --precise. */
#define BUDGET 0.075
#define EARLY_BUDGET 1.6
#define PRECISE_BUDGET 4.0

/* What the target loses after a pause, while its caches fill again: at least, and for each
 * nanosecond of it, since long pauses are those of programs that use much memory. */
#define REWARM_NS 500000
#define REWARM_SHARE 0.25

/* After our work, crowded threads need this long to spread out again and show their demand. */
#define REST_NS 25000000

uint64_t schedule_burst_length(const struct schedule *schedule, double cpus, bool is_small_loop)
{
    bool is_crowded = schedule->demand + 0.5 > cpus;
    return is_small_loop ? LONG_BURST / 4 : is_crowded ? LONG_BURST / 2 : LONG_BURST;
}

double schedule_demand(struct schedule *schedule, double busy_cpus)
{
    return schedule->demand = MAX(busy_cpus, 0.95 * schedule->demand);
}

/* Without an idle processor, our own time is taken from the target. */
static double cost_to_target(struct burst_cost cost)
{
    double crowding = CLAMP(cost.busy_cpus + 1 - cost.cpus, 0, 1);
    return cost.pause_ns * (1 + REWARM_SHARE) + REWARM_NS + cost.own_ns * crowding / cost.cpus;
}

/* The gap follows the cost only slowly, or cheap phases of a program would get more bursts. A short
 * run needs its bursts early, and a long one can do with fewer. */
int64_t schedule_gap_ns(struct schedule *schedule, struct burst_cost cost)
{
    double bursts = ++schedule->bursts;
    schedule->cost_ns += (cost_to_target(cost) - schedule->cost_ns) / MIN(bursts, 16);
    double budget = BUDGET * (schedule->precise ? PRECISE_BUDGET : 1);
    budget *= bursts < EARLY_BURSTS
                  ? EARLY_BUDGET
                  : MIN(1, pow(ENOUGH_BURSTS / bursts, schedule->precise ? 0.4 : 0.9));
    return (int64_t)MAX(schedule->cost_ns / budget * g_random_double_range(0.6, 1.4),
                        cost.own_ns + cost.pause_ns + REST_NS);
}
