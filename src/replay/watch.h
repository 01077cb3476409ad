/* Looks at a thread while it runs: its registers through a timer, and its busiest pages. */
#pragma once

#include "collect/ring.h"
#include "replay/model/sharing.h"
#include "replay/shadow/channel.h"

enum {
    WATCHED_PAGES = 96,
    PAGE_WORDS = PAGE_BYTES / 4,
    READINGS = 3,
    MAX_TICKS = 16,
};

/* Times are the thread's CPU time since the watch began. */

struct reading {
    int64_t ns;
    uint32_t words[WATCHED_PAGES][PAGE_WORDS];
};

struct tick {
    int64_t ns;
    struct moment moment;
};

struct hot_pages {
    int pid, tid;
    unsigned count;
    uint64_t pages[WATCHED_PAGES]; /* the most recently written first */
};

struct watch {
    struct hot_pages threads[64];
    double slowdown; /* 0 until it is measured */

    int timer, memory_fd; /* the timer is -1 unless a thread is watched */
    struct ring ring;
    struct hot_pages hot;

    /* Before the pause. Ticks that fell in the kernel leave no record. */
    struct reading readings[READINGS];
    struct tick ticks[MAX_TICKS];
    unsigned user_ticks, all_ticks;

    struct reading while_paused[2];

    /* After it. */
    int64_t resumed_ns;
    unsigned landmark_count;
    struct landmark {
        struct tick tick;
        struct reading reading;
    } landmarks[LANDMARKS];
};

void watch_init(struct watch *watch);

/** Takes the readings and ticks of @tid, in a few milliseconds. There are none where perf_event is
 * blocked. @memory_fd must stay open until watch_end(), and @request gives the mappings. */
void watch_begin(struct watch *watch, int pid, int tid, int memory_fd,
                 const struct burst_request *request);
void watch_end(struct watch *watch);

/** How much longer a thread's work takes while it is watched. The first call takes 3 ms. */
double watch_slowdown(struct watch *watch);

/** Call it while the thread is paused. */
void watch_note_pause(struct watch *watch);

/** The lines (struct foreign_line) of the hot pages that keep changing while the thread is paused.
 */
GArray *watch_foreign_lines(struct watch *watch);

/** Takes the landmarks, as soon after the pause as the thread's caches have refilled. */
void watch_take_landmarks(struct watch *watch);

/** Takes, for the next watch of the same thread, the page of its stack and the pages (uint64_t) in
 * which a burst found likely counters. */
void watch_learn(struct watch *watch, uint64_t stack_pointer, const GArray *pages);
