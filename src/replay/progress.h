/* Measures a thread's instruction rate without counters, and without timing it after a pause, when
 * it is cold. Most code keeps some word or register that moves in step with its work. Watching that
 * in the running thread gives units per second; the burst that follows gives units per instruction.
 */
#pragma once

#include "collect/ring.h"
#include "replay/shadow/channel.h"

enum { WATCHED_PAGES = 96, READINGS = 3, MAX_REGISTER_SAMPLES = 16, PAGE_WORDS = PAGE_BYTES / 4 };

struct progress {
    struct hot_pages {
        int tid;
        unsigned count;
        uint64_t pages[WATCHED_PAGES]; /* the most recently written first */
    } threads[64];

    int timer; /* while a thread is watched; otherwise -1 */
    struct ring ring;
    int64_t reading_ns[READINGS]; /* of the thread's CPU time */
    uint32_t words[READINGS][WATCHED_PAGES][PAGE_WORDS];
    double watched_per_ns[MAX_WATCHED];
    double register_per_ns[GENERAL_REGISTERS]; /* NAN for one that did not move steadily */
    unsigned ticks, user_ticks;
};

struct watch {
    double rate; /* instructions per second of CPU time, or NAN if nothing kept step */
    unsigned ticks, user_ticks; /* of a timer: in all that time, and in user code */
};

void progress_init(struct progress *progress);

/** Watches the running thread for a few milliseconds, and puts the words that moved steadily in
 * @request. Does nothing where perf_event is blocked. */
void progress_watch(struct progress *progress, int tid, int memory_fd,
                    struct burst_request *request);

void progress_end_watch(struct progress *progress);

/** What the last watch found, given the burst that followed it. */
struct watch progress_result(const struct progress *progress, const struct channel *channel);

/** Takes the pages (uint64_t) in which a burst found likely counters, for the thread's next watch.
 */
void progress_learn(struct progress *progress, int tid, const GArray *pages);
