/* Whether L3 holds a line that the bursts have not seen. They see too little of a run to fill a
 * large cache, but enough to tell how often each region of memory is visited. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { REACH_REGIONS = 1 << 16 };

struct reach {
    double capacity;             /* of L3, in lines */
    float visits[REACH_REGIONS]; /* misses of L2 in earlier bursts, by a hash of the region */
    uint32_t new_visits[REACH_REGIONS];
    double all_visits, all_seen; /* as they have faded, and as they have not */
    uint32_t all_new_visits, asked, refused;
    double owed;
};

void reach_begin_burst(struct reach *reach);

/** Notes a miss of L2. */
void reach_visit(struct reach *reach, uint64_t line);

/** Whether the unseen part of the run would have left @line in L3. */
bool reach_holds(struct reach *reach, uint64_t line);

/** The share of the lines that reach_holds() refused which really are in DRAM, given how many
 * distinct lines the burst had touched after a quarter, a half and all of it. */
double reach_miss_rate(const struct reach *reach, double quarter, double half, double all);
