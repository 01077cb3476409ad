/* The single runs, ranks or repeats, that a merged profile keeps a summary of. */
#pragma once

#include "profile/profile.h"

#define FACT_RANK "rank"       /* of a profile that is one rank of a job */
#define FACT_HOST "host"       /* the machine's name */
#define FACT_REPEATS "repeats" /* how many runs a profile is the mean of */

/** A profile of @count of the runs in @merged, from @first on. It has a thread for each, in order,
 * with the run's rank, and counts by function only; ranks keep only their hot functions apart. */
struct profile *runs_extract(const struct profile *merged, unsigned first, unsigned count);

/** Gives @profile the @mean times of @runs, or else those of the runs side by side: the longest
 * elapsed time, and the sum of each other. */
void runs_set_times(struct profile *profile, const struct run *runs, unsigned count, bool mean);
