/* A pointer chase through a list that fits in L3, but not in L2. */
#include "chase.h"

uint64_t example(bool fixed, double scale)
{
    return chase_through(fixed ? 16384 : second_level_bytes() * 2, scale * 1.2e8);
}
