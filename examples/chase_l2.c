/* A pointer chase through a list that fits in L2, but not in L1. */
#include "chase.h"

uint64_t example(bool fixed, double scale)
{
    return chase_through(fixed ? 16384 : second_level_bytes() * 3 / 8, scale * 5e8);
}
