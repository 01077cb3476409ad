/* The two ways in which a session samples time, and what it lends them. */
#pragma once

#include "collect/census.h"
#include "collect/ledger.h"

struct sampling {
    struct target *target;
    enum call_graph call_graph;
    GMutex lock; /* guards what follows */
    struct profile *profile;
    struct locator *locator;
    struct census *census;
    struct ledger *ledger;
    uint32_t clock; /* the timer's event */
};

/* Through perf_event: a timer on each CPU writes to a ring. Call these with the lock held. */

/** On failure, the code of @error is the errno of perf_event_open() or 0. */
struct ring_sampler *ring_sampler_create(struct sampling *sampling, GError **error);
void ring_sampler_destroy(struct ring_sampler *sampler);
DEFINE_AUTOPTR(ring_sampler);

/** As session_prepare_sampler() and session_add_sampler(). */
void ring_sampler_prepare(struct perf_event_attr *attr);
bool ring_sampler_add(struct ring_sampler *sampler, int fd, int cpu,
                      const struct perf_event_attr *attr, uint32_t event, struct sample_link *link,
                      GError **error);

void ring_sampler_start(struct ring_sampler *sampler);
void ring_sampler_stop(struct ring_sampler *sampler);

/** For poll(): readable when a ring is filling up. */
int ring_sampler_fd(const struct ring_sampler *sampler);

/** Takes in all that has happened until now. */
void ring_sampler_drain(struct ring_sampler *sampler);

/** Sets the facts about the sampling, and gives its own measure of the CPU time. */
void ring_sampler_finish(struct ring_sampler *sampler, double seconds_ret[SIDE_COUNT]);

/* Through ptrace, where perf_event is blocked: threads that /proc shows running are stopped for a
 * moment. Call these without the lock. */

struct stop_sampler *stop_sampler_create(struct sampling *sampling);
void stop_sampler_destroy(struct stop_sampler *sampler);

/** Takes one round of samples, and returns when the next is due. */
int64_t stop_sampler_step(struct stop_sampler *sampler);

/** As ring_sampler_finish(). */
void stop_sampler_finish(struct stop_sampler *sampler, double seconds_ret[SIDE_COUNT]);
