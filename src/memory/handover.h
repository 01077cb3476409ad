/* The core-to-core probe: two threads pass a cache line back and forth. */
#pragma once

#include "memory/machine.h"

/** Nanoseconds for a line written on one core to reach the other. Leaves the calling thread on
 * @from. NAN if the two were too seldom running at the same time. */
double handover_ns(const struct machine *machine, const struct core *from, const struct core *to);
