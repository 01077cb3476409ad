/* Lets whystall's own threads act in time beside a target that has more threads than CPUs. */
#pragma once

/** Asks for the calling thread to run soon after it wakes: through a short time slice (from Linux
 * 6.12), and where that is allowed, a higher priority. A user's nice value above 0 is kept. */
void priority_hurry(void);
