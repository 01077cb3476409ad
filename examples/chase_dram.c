/* A pointer chase through a list that fits in no cache. */
#include "chase.h"

uint64_t example(bool fixed, double scale)
{
    return chase_through(fixed ? 16384 : 256 << 20, scale * 1.2e7);
}
