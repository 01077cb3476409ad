/* Makes one profile of several: the ranks of a parallel job, which add up, or repeats of one
 * command, which are averaged. Either way the result keeps a summary of each run, from which the
 * imbalance between ranks and the noise between repeats follow. */
#pragma once

#include "profile/profile.h"

#define FACT_RANK "rank"       /* of a profile that is one rank of a job */
#define FACT_HOST "host"       /* the machine's name */
#define FACT_REPEATS "repeats" /* how many runs a profile is the mean of */

/** The name under which a rank's summary keeps its cold functions. */
#define MERGE_OTHER_FUNCTIONS "[other functions]"

enum merge_kind {
    MERGE_REPEATS,
    MERGE_RANKS, /* drops threads, so that the result hardly grows with the number of ranks */
    MERGE_RANKS_WITH_THREADS,
};

struct merge *merge_create(enum merge_kind kind);
void merge_destroy(struct merge *merge);
DEFINE_AUTOPTR(merge);

/** Copies what it needs from @profile. Fails if its counts do not mean the same as those before. */
bool merge_add(struct merge *merge, const struct profile *profile, GError **error);

/** Hands over the result. Call it once, after at least one merge_add(). */
struct profile *merge_finish(struct merge *merge);

/** A profile of @count of the runs in @merged, from @first on. It has a thread for each, with the
 * run's rank, and counts by function only; ranks keep only their hot functions apart. */
struct profile *merge_extract(const struct profile *merged, unsigned first, unsigned count);
