/* Where a profiled program stands on this machine's curve of latency under load. `whystall memory`
 * keeps the curve, `whystall run` copies it into each profile, and a report finds the place. */
#pragma once

#include "memory/survey.h"
#include "profile/profile.h"

/** Keeps the peak and the curve of @survey for later profiles, unless a better survey is kept: one
 * of more cores, or an undisturbed one. A note in @survey says if it was not kept, and why. */
void placement_keep(struct survey *survey);

/** Gives a profile of this machine the facts "memory_peak_bytes_per_second",
 * "memory_core_bytes_per_second" and "memory_curve", if a survey was kept. */
void placement_stamp(struct profile *profile);

/** What is not known is NAN. */
struct placement {
    double bytes_per_second, peak_bytes_per_second;
    double core_bytes_per_second; /* what one core can read */
    double idle_ns, loaded_ns;
    bool beyond_curve; /* so the latency is at least loaded_ns */
    GArray *curve;     /* of struct loaded_point; empty if the survey had one core */
};

/** Places a program that moves @bytes_per_second on the curve in @profile. */
void placement_init(struct placement *placement, const struct profile *profile,
                    double bytes_per_second);
void placement_deinit(struct placement *placement);
#define AUTO_PLACEMENT __attribute__((cleanup(placement_deinit)))
