/* Yama may let only an ancestor trace a process, and the tracer must outlive whystall. So two
 * helpers then stand between whystall and its command:
 *
 *     whystall -> stall-tracer -> stall-parent -> command
 *
 * The tracer has a session of its own. The parent stays in whystall's process group, so that job
 * control is as it would be without them. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

struct lineage {
    pid_t tracer; /* 0 if there are no helpers */
    int tracer_socket, parent_socket;
};

/** As fork(), but the new process is the command above, and has every signal blocked. */
pid_t lineage_fork(struct lineage *lineage_ret);

/** As wait4() for the command. Negative if its parent was killed. */
pid_t lineage_wait(const struct lineage *lineage, int *status_ret, int options,
                   struct rusage *usage_ret);

/** Ends the helpers. A command that was waited for then counts among whystall's children in
 * getrusage(); any other runs on. */
void lineage_end(struct lineage *lineage);

/** The socket of the latest lineage's tracer, or -1 if that has ended. */
int lineage_tracer_socket(void);
