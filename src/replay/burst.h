/* Takes one burst: watches a thread, pauses it, has the sandbox run ahead of it, and lets it go. */
#pragma once

#include "replay/progress.h"
#include "replay/shadow/sandbox.h"

struct burst {
    int pid, tid;
    uint64_t instructions; /* how many to trace */

    GArray *regions;           /* of struct region: the process's map just before the pause */
    int64_t from_ns, until_ns; /* the pause; both 0 if there was none */
};

void burst_deinit(struct burst *burst);

enum burst_outcome {
    BURST_TAKEN, /* the result is in the sandbox's channel */
    BURST_MISSED,
    BURST_REFUSED, /* this process cannot be replayed; the error says why */
    BURST_BROKEN,  /* nor can any other */
};

enum burst_outcome burst_take(struct burst *burst, struct sandbox *sandbox,
                              struct progress *progress, GError **error);
