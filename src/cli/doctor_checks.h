/* What `whystall doctor` finds out. Each check tries the smallest real operation where it can. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct check {
    const char *id, *title;
    const char *obstacle; /* an id, such as "seccomp"; NULL if it works */
    char *detail;         /* what stands in the way, or else what was found; may be NULL */
    char *fix;            /* NULL if it works */
};

struct checkup {
    GArray *checks;      /* of struct check */
    const char *engine;  /* what `run` would take its causes from: counters, replay or timer */
    const char *sampler; /* and its samples: perf_event, ptrace or NULL */
};

void checkup_init(struct checkup *checkup);
void checkup_deinit(struct checkup *checkup);
