/* Steers a lane as it runs: level 1 gets most of the time, and the rest goes to the groups under
 * the nodes that matter, above all those on the way to the bottleneck. */
#pragma once

#include "collect/counters/lane.h"
#include "collect/counters/plan.h"

/** Sets the first shares of @lane, which has @plan's groups open. Borrows all three. */
struct focus *focus_create(struct lane *lane, const struct plan *plan, GHashTable *facts);
void focus_destroy(struct focus *focus);

/** Call it after each rotation. Now and then it looks at the counts and sets new shares. */
void focus_step(struct focus *focus);

/** Call it after lane_stop(), so that the tallies know of the last stretch. */
void focus_finish(struct focus *focus);
