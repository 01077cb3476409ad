/* A session: one measured run. It starts or attaches to the target, samples it, and fills in a
 * profile. One thread drives it; the functions under "For other threads" may be called beside it.
 */
#pragma once

#include "collect/ring.h"
#include "collect/target.h"
#include "symbols/locator.h"

#include <sys/types.h>

enum call_graph { CALL_GRAPH_NONE, CALL_GRAPH_FRAME_POINTER, CALL_GRAPH_DWARF };

/** Readies the sampling of @target, which it borrows and which has not been released yet. */
struct session *session_create(struct target *target, enum call_graph call_graph, GError **error);
void session_destroy(struct session *session);
DEFINE_AUTOPTR(session);

/** Releases the target and samples it until target_wait() says that the measurement is over. */
bool session_run(struct session *session, GError **error);

/** Gives the profile its times, its intervals and their cells. Engines finish after this, and
 * locator_finish() comes last. */
void session_finish(struct session *session);

/* For engines that sample events of their own. Callbacks run with the lock held, on any thread. */

typedef void session_sample_handler(const struct sample *sample, void *data);

/** Reads @ring, which must outlive session_run(), and hands its samples to @handler in time order
 * with the target's mappings. @attr, which is copied, needs sample_id_all and PERF_SAMPLE_IP, _TID
 * and _TIME. Lost samples are added to the fact lost_samples. */
void session_listen(struct session *session, struct ring *ring, const struct perf_event_attr *attr,
                    session_sample_handler *handler, void *data);

/** Calls @tick about every @period_ms during session_run(). */
void session_every(struct session *session, int period_ms, void (*tick)(void *data), void *data);

/** The place and thread of @sample, from within a handler. The interval is left 0. */
struct where session_locate(struct session *session, const struct sample *sample);

/** As profile_add(), in the interval that will hold @when_ns. */
void session_count(struct session *session, uint32_t event, struct where where, int64_t when_ns,
                   struct amount amount);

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
