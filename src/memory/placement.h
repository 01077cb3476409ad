/* Where a profiled program stands on this machine's curve of latency under load. */
#pragma once

#include "memory/survey.h"
#include "profile/profile.h"

/** Keeps the peak and the curve of @survey for later profiles, unless it does not represent the
 * machine, or the one that is kept had more cores. */
bool placement_keep(const struct survey *survey, GError **error);

/** For a profile of this machine, before it is saved. If it has the fact "dram_bytes_per_second"
 * and a survey was kept, adds the note "memory_curve" and the facts "memory_peak_bytes_per_second",
 * "memory_idle_ns", "memory_loaded_ns" and "memory_curve". Otherwise it does nothing. */
void placement_add(struct profile *profile);
