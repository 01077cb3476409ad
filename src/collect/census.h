/* The target's live threads and processes: their names, their code, and which of them ran lately.
 * Not thread-safe. */
#pragma once

#include "collect/session.h"

/** Borrows both. */
struct census *census_create(struct profile *profile, struct locator *locator);
void census_destroy(struct census *census);

/** Takes the code of @pid from /proc, in place of what was known. */
void census_read_maps(struct census *census, pid_t pid);

/** Says that news of mappings may have been lost, so that each process's are read again. */
void census_doubt_maps(struct census *census);

/** Learns a process from /proc, if nothing has been heard of it yet. */
void census_meet(struct census *census, pid_t pid);

void census_fork(struct census *census, pid_t parent_pid, pid_t parent_tid, pid_t pid, pid_t tid);
void census_exec(struct census *census, pid_t pid);
void census_rename(struct census *census, pid_t pid, pid_t tid, const char *name);
void census_exit(struct census *census, pid_t tid);

/** The profile's thread. Past a limit, further threads share one for each name. */
uint32_t census_thread(struct census *census, pid_t pid, pid_t tid);

/** A timer sample: the thread ran on @cpu for the @length_ns before @when_ns. */
struct sighting {
    struct running_thread who;
    int cpu;
    bool in_user;
    int64_t when_ns, length_ns;
};

/** Sightings must come in time order. */
void census_see(struct census *census, struct sighting sighting);

/** As session_pick_thread() and session_busy_cpus(). */
bool census_pick(const struct census *census, int64_t now_ns, struct running_thread *thread_ret);
double census_busy_cpus(const struct census *census, int64_t now_ns);

/** Asks some of the threads sighted since the last call how long they have waited for a CPU, and
 * returns the sum so far. It misses each thread's last moments, so it is a lower bound. */
double census_queued_seconds(struct census *census);

/** The share of the sighted time that ran beside another thread's, and so took no time of its own.
 */
double census_overlap(const struct census *census);
