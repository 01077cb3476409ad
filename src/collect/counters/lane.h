/* A lane: the groups that share one PMU during a run, and whose turn it is.
 *
 * A steady group is always enabled. The others take turns, each for its share of the time. Every
 * group is opened before the target starts, since a thread inherits only what its parent had. */
#pragma once

#include "collect/counters/group.h"
#include "collect/counters/tally.h"

/** How a run counts one counter. */
struct meter {
    const struct counter *counter;
    struct perf_event_attr attr; /* as opened; it samples if it has a period or a frequency */
    int error;                   /* why the kernel refused it, or 0 */
    const struct metric *gate;   /* that of its first group */
    bool steady;
    bool asked_for;          /* by the user, with -e */
    double share;            /* of the time, at present; 0 while it is skipped */
    struct sample_link link; /* its weight is the inverse of its last share */
    double throttled_time;   /* in slices that the kernel cut short */
    uint32_t event;          /* in the profile */
    struct tally tally, at_review, at_snapshot;
    unsigned accounted; /* in which slice it was last read */
};

struct turn_traits {
    const struct metric *gate;
    bool steady, level_one, asked_for;
};

/** An open group. */
struct turn {
    struct turn_traits traits;
    struct group *group;
    GPtrArray *meters;
    bool timed_by_clock; /* its own enabled time includes time on other CPUs, or off its turn */
    double share;
    double pass; /* the lowest goes next */
    double lead; /* how far its running time is ahead of the lane's clock */
    bool has_run;
    bool may_be_stopped; /* it was throttled in the last slice, and has stayed on */
};

struct lane {
    const struct target *target;
    const struct pmu *pmu; /* a core PMU, or NULL for the lane of all other events */
    GPtrArray *meters, *turns;
    struct group *clock;
    struct turn *current;
    struct guides guides; /* in the last slice */
    unsigned slices;
};

/** NULL and errno on failure. */
struct lane *lane_create(const struct target *target, const struct pmu *pmu);
void lane_destroy(struct lane *lane);

/** The lane's meter of @counter, or NULL. */
struct meter *lane_find(const struct lane *lane, const struct counter *counter);
/** Adds one, which starts with the counter's own attributes. */
struct meter *lane_add(struct lane *lane, const struct counter *counter);

/** Opens @meters as one group; or as several, if the kernel knows of constraints that we do not. A
 * meter loses its precision or its sampling if those are refused, and gets an error if it is. False
 * and errno if descriptors or memory ran out. */
bool lane_open(struct lane *lane, const GPtrArray *meters, struct turn_traits traits);

/** Call it after setting each turn's share, to any scale; a share of 0 skips a group. */
void lane_settle_shares(struct lane *lane);

/** Enables the steady groups and the first that was opened to take turns, unless exec will. */
void lane_start(struct lane *lane);

/** Reads what is enabled into the meters' tallies. */
void lane_account(struct lane *lane);

/** Ends the present turn, accounts for it, and begins the next. */
void lane_rotate(struct lane *lane);

/** Disables everything, and accounts for the last time. */
void lane_stop(struct lane *lane);
