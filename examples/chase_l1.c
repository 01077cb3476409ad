/* A pointer chase in L1, where only the latency of a hit is left. The twin follows four lists at
 * once, so that their loads overlap. */
#include "chase.h"

KERNEL uint64_t chase_four(uint64_t steps)
{
    static struct node nodes[4] = {{&nodes[1]}, {&nodes[2]}, {&nodes[3]}, {&nodes[0]}};
    const struct node *a = &nodes[0], *b = &nodes[1], *c = &nodes[2], *d = &nodes[3];
    for (uint64_t i = 0; i < steps; i += 4) {
        a = a->next;
        b = b->next;
        c = c->next;
        d = d->next;
    }
    return (a - b) ^ (c - d);
}

uint64_t example(bool fixed, double scale)
{
    return fixed ? chase_four(scale * 1.8e9) : chase_through(16384, scale * 1.8e9);
}
