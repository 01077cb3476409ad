/* Samples summed into a profile, in bounded memory: by place and thread, by function and interval,
 * and by call stack. Not thread-safe. */
#pragma once

#include "symbols/locator.h"

enum { DEEPEST_STACK = 127 };

enum side { SIDE_USER, SIDE_KERNEL, SIDE_COUNT };

struct hit {
    uint32_t event, thread;
    int64_t when_ns;
    double count;
    enum side side;
    unsigned depth;
    struct code_address stack[DEEPEST_STACK]; /* innermost first */
};

/** Borrows both. With @stacks, the timer's hits also build the profile's call tree. */
struct ledger *ledger_create(struct profile *profile, struct locator *locator, bool stacks);
void ledger_destroy(struct ledger *ledger);

void ledger_start(struct ledger *ledger, int64_t start_ns);
void ledger_add(struct ledger *ledger, const struct hit *hit);

/** The seconds that the timer's hits stand for, before any scaling. */
double ledger_seconds(const struct ledger *ledger, enum side side);

/** Scales the timer's hits to the @covered seconds of each side, gives what is left of @measured
 * to "[unsampled]" and "[kernel]", and writes the intervals. */
void ledger_finish(struct ledger *ledger, double wall_seconds, const double covered[SIDE_COUNT],
                   const double measured[SIDE_COUNT]);

/** The profile's interval for @when_ns, after ledger_finish(). */
uint32_t ledger_interval_at(const struct ledger *ledger, int64_t when_ns);
