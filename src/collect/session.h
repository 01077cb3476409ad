/* A session: one measured run. It starts or attaches to the target, samples it, and fills in a
 * profile. One thread drives it; the functions under "For other threads" may be called beside it.
 */
#pragma once

#include "symbols/locator.h"

#include <sys/types.h>

struct session;

/* For other threads. */

/** Guards the session's profile and locator. Hold it briefly: samples wait for it. */
void session_lock(struct session *session);
void session_unlock(struct session *session);
struct profile *session_profile(struct session *session);
struct locator *session_locator(struct session *session);

struct running_thread {
    pid_t pid, tid;
    uint32_t thread; /* in the profile */
};

/** Picks a thread that ran user code in the last few milliseconds, with a probability that follows
 * its user time. False if none did. Takes the lock itself. */
bool session_pick_thread(struct session *session, struct running_thread *thread_ret);

/** How many of the target's threads were on a CPU lately, on average. Takes the lock itself. */
double session_busy_cpus(struct session *session);

/** Records that whystall held @tid from @from_ns to @until_ns. Takes the lock itself. */
void session_add_pause(struct session *session, pid_t tid, int64_t from_ns, int64_t until_ns);

/** The profile's interval that holds the clock_now_ns() time @when_ns. Only good once the session
 * has finished, since intervals are merged as a run grows. */
uint32_t session_interval_at(struct session *session, int64_t when_ns);
