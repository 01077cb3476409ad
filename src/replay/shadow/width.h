/* Measures how many instructions the core dispatches per cycle just now. Another tenant on the
 * same physical core lowers it, and nothing else tells a guest that. */
#pragma once

/** Takes about 25 microseconds. */
void width_probe(double *nops_per_cycle_ret, double *hertz_ret);
