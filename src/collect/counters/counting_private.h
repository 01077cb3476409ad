/* What counting.c, which runs the counters, shares with totals.c and doubts.c, which report them.
 */
#pragma once

#include "collect/counters/counting.h"
#include "collect/counters/focus.h"

/** All that is counted on one core PMU, or on none. */
struct track {
    const struct core *core; /* or NULL */
    struct lane *lane;
    struct plan *plan;   /* NULL if the tree is not counted */
    struct focus *focus; /* NULL likewise */
};

struct counting {
    const struct counter_engine *engine;
    const struct target *target;
    struct profile *profile;
    const struct sample_sink *sink; /* only while it is being created */
    GArray *tracks;                 /* of struct track; the last has no core */
    GHashTable *facts;
    unsigned sampling_descriptors, highest_frequency;
    GRand *random;
    int64_t planned_ns; /* the sum of the steps so far */
    int64_t step_cost_ns;
    int64_t start_ns;
    uint64_t start_cycles;
};

#define COUNTING_TRACK(counting, i) (&g_array_index((counting)->tracks, struct track, i))

/** The CPU's timestamp counter, or 0 where formulas have no use for one. */
static inline uint64_t timestamp_counter(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/** Gives each meter its event in the profile. */
void totals_name_events(struct counting *counting);

/** Whether @meter opened and ran, but cannot move on this PMU. */
bool meter_is_dead(const struct counting *counting, const struct track *track,
                   const struct meter *meter);

/** What the kernel's accounts of an ended command say of an event that we may not count; or NAN. */
double meter_from_accounts(const struct counting *counting, const struct meter *meter);

/** Notes in the profile what could not be counted, and why. */
void doubts_note(const struct counting *counting);

/** Fills in the profile from the tallies. */
void totals_write(struct counting *counting);
