/* One long chain of floating-point operations, each waiting for the last. The twin does as many in
 * four chains. */
#include "example.h"

KERNEL double one_chain(double factor, uint64_t steps)
{
    double a = 1;
    for (uint64_t i = 0; i < steps; i++)
        a = a * factor + 1;
    return a;
}

KERNEL double four_chains(double factor, uint64_t steps)
{
    double a = 1, b = 2, c = 3, d = 4;
    for (uint64_t i = 0; i < steps; i += 4) {
        a = a * factor + 1;
        b = b * factor + 1;
        c = c * factor + 1;
        d = d * factor + 1;
    }
    return (a + b + c + d) / 4;
}

uint64_t example(bool fixed, double scale)
{
    double factor = 0.999 - scale * 1e-12;
    return (uint64_t)(fixed ? four_chains : one_chain)(factor, scale * 1.3e9);
}
